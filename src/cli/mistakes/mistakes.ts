// Recognises the common mistakes behind a failed job, and says how to fix them.
import path from 'node:path';
import { hasCode } from '../../errors.js';
import type { Details, Status, WorkUnit } from '../../index.js';
import { nearPath, shellWord } from '../output/text.js';
import { type Clue, cluesIn } from './clues.js';
import { exists, holdsPython, isIgnored, isScriptWithCrlf, moduleDirectories, relativeToJob } from './local-files.js';
import { misplacedOutput } from './misplaced-output.js';

export interface Mistake {
  text: string;
  fix: string;
}

interface Job {
  status: Status;
  details: Details;
}

const ON_HOST = 'on the execute host';

export async function findMistake(unit: WorkUnit, status: Status): Promise<Mistake | undefined> {
  const { result } = status;
  const clues = result?.stderrTail ? cluesIn(result.stderrTail, result.exitCode) : [];
  const lacksOutput = result?.exitCode === 0 && result.missingOutputs.length > 0;
  if (clues.length === 0 && !lacksOutput) return undefined;
  let details: Details;
  try {
    details = await unit.details();
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
  const misplaced = lacksOutput && misplacedOutput(result, details);
  if (misplaced) return misplaced;
  for (const clue of clues) {
    const mistake = mistakeBehind(clue, { status, details });
    if (mistake) return mistake;
  }
  return undefined;
}

function mistakeBehind(clue: Clue, job: Job): Mistake | undefined {
  switch (clue.type) {
    case 'line ends':
      return lineEnds(scriptsOf(job).find(isScriptWithCrlf));
    case 'not mounted':
      return {
        text: 'The site does not mount the working directory in the container.',
        fix: 'Set `FileTransfer = yes` in the config, and run `dcapi retry --failed`.',
      };
    case 'shell syntax': {
      const script = relativeToJob(clue.script, job.status);
      return script && isScriptWithCrlf(script) ? lineEnds(script) : undefined;
    }
    case 'environment':
      return {
        text: `The virtual environment ${relativeToJob(clue.path, job.status) ?? clue.path} does not exist ${ON_HOST}.`,
        fix: 'A virtual environment does not work as a copy. Keep it on a file system that the execute hosts share, and use its absolute path.',
      };
    case 'module':
      return missingModule(clue, job);
    case 'file': {
      const file = relativeToJob(clue.path, job.status)?.replace(/\/$/, '');
      return file && exists(sourceOf(file, job)) ? notSent(`The job could not find ${file}`, file, job) : undefined;
    }
    case 'folder exists':
      return folderOfOutput(relativeToJob(clue.path, job.status)?.replace(/\/$/, ''), job);
    case 'program':
      if (clue.name === job.status.command[0] && !clue.name.includes('/')) return notInImage(clue.name);
      // A file that was sent and cannot be started has some other fault.
      if (isSent(relativeToJob(clue.name, job.status) ?? clue.name, job)) return undefined;
      return {
        text: `The program ${relativeToJob(clue.name, job.status) ?? clue.name} does not exist ${ON_HOST}.`,
        fix: 'Check its name. Then install it there, use a path that the execute hosts share, or send it with --in.',
      };
  }
}

/** Only a unit with an image keeps a bare name as its program. Any other has the path that was found for it. */
function notInImage(name: string): Mistake {
  return {
    text: `The program ${name} is not on the image's PATH.`,
    fix: exists(name)
      ? `For the file in this directory, write ${shellWord(`./${name}`)}.`
      : 'Check its name. Then give its absolute path in the image, or use an image that has it.',
  };
}

function folderOfOutput(folder: string | undefined, { details }: Job): Mistake | undefined {
  const file = [...details.outputs, ...(details.checkpoint?.files ?? [])].find((name) => name.startsWith(`${folder}/`));
  if (folder === undefined || file === undefined) return undefined;
  return {
    text: `The folder ${folder} exists when the job starts, because dcapi makes it for ${file}.`,
    fix: `Let the program accept that, as \`mkdir -p\` does, or declare the whole folder with \`--out ${shellWord(folder)}\` instead.`,
  };
}

function missingModule({ language, name, files, isPackage }: Clue & { type: 'module' }, job: Job): Mistake | undefined {
  const isModule = (file: string): boolean =>
    language === 'Python' && file.endsWith('/') ? holdsPython(sourceOf(file, job)) : exists(sourceOf(file, job));
  const local = moduleDirectories(job.status)
    .flatMap((dir) => files.map((file) => (path.isAbsolute(file) ? file : path.join(dir, file))))
    .flatMap((file) => relativeToJob(file, job.status) ?? [])
    .find(isModule)
    ?.replace(/\/$/, '');
  if (language === 'Python' && local?.startsWith('src/') && isSent(local, job))
    return {
      text: `The job imports ${local}, but Python does not look in src.`,
      fix: 'Run the command again with `--env PYTHONPATH=src`.',
    };
  // A package in node_modules needs the others there.
  if (local) return notSent(`The job imports ${local}`, local.replace(/(?<=node_modules)\/.*/, ''), job);
  if (!isPackage) return undefined;
  return {
    text: `The ${language} package ${name} is not installed ${ON_HOST}, and is not a module in this directory.`,
    fix: `Install it for the ${language} that the job uses. Jobs get only PATH and HOME, so pass a search path with --env.`,
  };
}

function notSent(what: string, file: string, job: Job): Mistake | undefined {
  const { outputs, project } = job.details;
  if (isSent(file, job) || outputs.some((output) => `${output}/`.startsWith(`${file}/`))) return undefined;
  const source = sourceOf(file, job);
  const again = `Run the command again with \`--in ${shellWord(source === file ? file : `${file}=${source}`)}\``;
  const text = `${what}, which exists here but was not sent.`;
  if (isIgnored(file, project ?? '.'))
    return { text: `${text} A project leaves it out, because .gitignore lists it.`, fix: `${again}.` };
  return { text, fix: project ? `${again}.` : `${again}, or with \`--project .\` to send the whole directory.` };
}

/** Where the file would have come from: the project if that has it, or else the current directory. */
function sourceOf(file: string, { details: { project } }: Job): string {
  return project && exists(path.join(project, file)) ? path.relative('.', path.join(project, file)) : file;
}

function isSent(file: string, { status, details: { inputs, project } }: Job): boolean {
  if (project && exists(path.join(project, file)) && !isIgnored(file, project)) return true;
  const names = [
    path.normalize(status.command[0] ?? ''),
    ...inputs.flatMap(({ name, alsoAt }) => [name, alsoAt ?? name]),
  ];
  return names.some((name) => `${file}/`.startsWith(`${name}/`));
}

/** The files here that may be the job's scripts, starting with those that its stderr names. */
function scriptsOf({ status, details }: Job): string[] {
  const named = status.result?.stderrTail?.match(/^[^:\n]+(?=: )/gm) ?? [];
  const files = [
    ...named,
    ...status.command,
    ...details.inputs.flatMap(({ source }) => (source ? nearPath(source) : [])),
  ];
  return files.map((file) => relativeToJob(file, status) ?? file);
}

function lineEnds(script: string | undefined): Mistake {
  return {
    text: `${script ?? 'A script, or a file that it reads,'} has Windows line ends (CRLF).`,
    fix: `Convert it with \`dos2unix ${script ? shellWord(script) : 'FILE'}\`, and run the command again.`,
  };
}
