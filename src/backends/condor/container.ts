// The submit commands and variables of a job that runs in an image.
import {
  IMAGE_DOES_NOT_START,
  imageCommandOf,
  imageNamedIn,
  keepsImageInPlace,
  schemeOf,
} from '../../model/container.js';
import { quoted, refuse } from '../../model/spec.js';
import { imageFileOf } from '../../storage/images.js';
import { shellWord } from '../../support/shell.js';
import { bindList, homeSteps, pathsToMount } from '../apptainer.js';
import type { JobRequest } from '../backend.js';
import { canonical, type Line } from './commands.js';
import { survivesApptainer } from './environment.js';
import { escapeDollars } from './quote.js';
import { commandsOf, type Template } from './template.js';

type Pairs = [string, string][];

export interface ContainerPlan {
  /** These come first, so that the template and the spec can replace them. */
  variables: Pairs;
  /** Shell code for the start of the launcher's plan. */
  steps: string[];
  /** The link that HTCondor follows to an image that it transfers. */
  links: Pairs;
  /** Returns the job's lines with the image in them. */
  complete(lines: Line[], plain: boolean): Line[];
}

/** A link keeps the image's own name, which may hold a comma or be that of an input, out of the list of files. */
const IMAGE_LINK = '_dcapi_link.image.sif';

// HTCondor takes a failure to start an image for the host's fault, and tries again for ever. Version 25 says so in the
// job's ad, with the code 45. Version 23 shows only short starts that end with a starter's error, or with no code.
const FAILED_TEST = 'NumVacatesByReason.SingularityTestFailed >= 3 && VacateReasonCode == 45';
const FAILED_STARTS =
  'NumShadowStarts >= 5 && member(VacateReasonCode ?: 0, {0, 1007}) && (CumulativeRemoteUserCpu ?: 0) < 5 && LastVacateTime - JobCurrentStartExecutingDate < 30';
// Only between two starts, because a shadow's hold is lost if the start fails at that moment. A release allows one more.
const DOES_NOT_START = `((JobStatus == 1 && LastJobStatus == 2 && ((${FAILED_TEST}) =?= true || (${FAILED_STARTS}))) =?= true)`;
const HOLD_REASON = `strcat("${IMAGE_DOES_NOT_START}", ifThenElse(isString(VacateReason), strcat(": ", VacateReason), ""))`;

export function planContainer(request: JobRequest, template: Template | undefined, transfer: boolean): ContainerPlan {
  const { spec, resolve } = request;
  const { container } = spec;
  const commands = [...(template ? commandsOf(template) : []), ...spec.condor];
  if (container === undefined) return forImageOfSite(request, commands);

  const named = imageNamedIn(commands);
  const scheme = schemeOf(container);
  const needsDocker = named?.command === 'docker_image' && named.image === container;
  if (!transfer && (needsDocker || (scheme && scheme !== 'docker' && scheme !== 'oras')))
    refuse(`The image ${container} works only with file transfer. Set FileTransfer = yes in the config.`);
  const file = imageFileOf(container, resolve);
  const isSent = transfer && file !== undefined && !keepsImageInPlace(commands);
  const mounts = transfer ? (file && !isSent ? [file] : []) : pathsToMount(request, file);
  const ours = mountVariables(mounts, setsVariable('APPTAINER_BINDPATH', commands, request));
  const isTheirs = file === undefined && named?.image === container;
  const image = isSent ? IMAGE_LINK : scheme ? container : resolve(container);

  const withImage = (lines: Line[]): Line[] => {
    if (isTheirs) return lines;
    const others = lines.filter(({ key }) => !key || !imageCommandOf(key));
    if (named?.command !== 'SingularityImage')
      return [
        ...others,
        { key: 'universe', value: 'container' },
        { key: 'container_image', value: escapeDollars(image) },
      ];
    if (/["\\]/.test(image)) refuse(`SingularityImage cannot carry ${quoted(image)}: it holds a quote or a backslash.`);
    // HTCondor transfers only a container_image by itself.
    return [
      ...others.map((line) =>
        isSent && line.key === 'transfer_input_files' ? { ...line, value: `${line.value},${image}` } : line,
      ),
      { key: 'MY.SingularityImage', value: `"${isSent ? './' : ''}${escapeDollars(image)}"` },
    ];
  };
  const staysPut = !transfer || (!isTheirs && !isSent && !scheme);
  return {
    variables: ours,
    steps: [
      ...unsetSteps(ours, commands, request),
      ...homeSteps(spec),
      ...(file ? [`export _DCAPI_IMAGE=${shellWord(image)}`] : []),
    ],
    links: isSent ? [[IMAGE_LINK, file]] : [],
    complete: (lines, plain) => [
      ...withImage(lines),
      ...(staysPut && named?.command !== 'SingularityImage' ? [{ key: 'transfer_container', value: 'false' }] : []),
      ...holdPolicy(lines, plain),
    ],
  };
}

/**
 * A site may put any job into an image. HTCondor then makes the job's PATH that of the container, unless the variable
 * for that exists already. If it is empty, the image's PATH stays.
 */
function forImageOfSite(request: JobRequest, commands: Pairs): ContainerPlan {
  const { inherited } = request.spec;
  const path = setsVariable('PATH', commands, request) ? undefined : inherited.find(([name]) => name === 'PATH')?.[1];
  // Since version 24.8 the starter replaces HOME.
  const isTheirs = setsVariable('HOME', commands, request);
  const home = homeSteps(isTheirs ? request.spec : { env: inherited });
  const ours: Pairs = [];
  if (path) ours.push(['APPTAINERENV_PATH', ''], ['SINGULARITYENV_PATH', '']);
  if (path && survivesApptainer(path)) ours.push(['APPTAINERENV_APPEND_PATH', path]);
  return {
    variables: [...inherited, ...ours],
    steps: [...unsetSteps(ours, commands, request), ...home],
    links: [],
    complete: (lines) => lines,
  };
}

/**
 * HTCondor mounts only the job's own directory. apptainer takes more from either of two variables, which HTCondor 25
 * passes on only if the site allows that. Otherwise the site's own mounts must cover these paths.
 */
function mountVariables(mounts: string[], isFirstTaken: boolean): Pairs {
  if (mounts.length === 0) return [];
  return ['APPTAINER', 'SINGULARITY'].map((prefix) => [
    `${prefix}_${isFirstTaken ? 'BIND' : 'BINDPATH'}`,
    bindList(mounts),
  ]);
}

/** The job may start apptainer itself. */
function unsetSteps(variables: Pairs, commands: Pairs, request: JobRequest): string[] {
  const names = variables.map(([name]) => name).filter((name) => !setsVariable(name, commands, request));
  return names.length > 0 ? [`unset ${names.join(' ')}`] : [];
}

function setsVariable(name: string, commands: Pairs, { spec }: JobRequest): boolean {
  return (
    spec.env.some(([each]) => each === name) ||
    commands.some(([key, value]) => canonical(key) === 'environment' && new RegExp(`\\b${name}=`).test(value))
  );
}

/** In a template that is not plain, only condor_submit knows which of the user's lines counts. */
function holdPolicy(lines: Line[], plain: boolean): Line[] {
  const theirs = (name: string, otherwise: string): string => {
    const line = lines.findLast(({ key }) => key?.toLowerCase().replaceAll('_', '') === name.replaceAll('_', ''));
    return line?.value ? `(${plain ? line.value : `$(${line.key}:${otherwise})`})` : otherwise;
  };
  return [
    // The job must stay idle until the schedd next looks at its policy.
    { key: 'requirements', value: `!${DOES_NOT_START} && ${theirs('requirements', 'true')}` },
    { key: 'periodic_hold', value: `${DOES_NOT_START} || ${theirs('periodic_hold', 'false')}` },
    {
      key: 'periodic_hold_reason',
      value: `ifThenElse(${DOES_NOT_START}, ${HOLD_REASON}, ${theirs('periodic_hold_reason', 'undefined')})`,
    },
  ];
}
