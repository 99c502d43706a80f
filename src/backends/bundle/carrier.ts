// The job that carries a bundle. To a back end it is the job of a unit whose program is bundle.sh.

import { sharedLinkName } from '../../launcher/plan.js';
import type { Script } from '../../launcher/scripts.js';
import type { StoredInput, UnitFile } from '../../model/schema.js';
import { type Bundle, MEMBERS } from '../../storage/bundles.js';
import { UnitPaths } from '../../storage/paths.js';
import type { Group } from '../../support/collections.js';
import type { JobRequest } from '../backend.js';

export function carrierRequest(
  bundle: Bundle,
  members: Group<JobRequest>,
  transfer: boolean,
  scripts: Record<'bundle' | 'relay', Script>,
): JobRequest {
  const [{ spec, limits, resolve, bundle: place }] = members;
  const { files, inputs } = transfer ? filesToSend(members) : { files: [], inputs: linksToMount(members) };
  const script = `../../scripts/${scripts.bundle.name}`;
  const args = [
    transfer ? `./${scripts.bundle.name}` : script,
    bundle.name,
    transfer ? 'sandbox' : '',
    String(place?.longestSeconds ?? 0),
  ];
  const { nonce, createdAt, inherited, condor, umask, container } = spec;
  const own = {
    id: bundle.name,
    executable: { source: '/bin/sh' },
    args,
    env: [],
    inputs,
    outputs: [],
    layout: {},
    container,
    files,
  };
  return {
    name: bundle.name,
    paths: new UnitPaths(bundle.dir),
    spec: { ...own, nonce, createdAt, inherited, condor, umask, resources: limits.resources, retries: 0 },
    files,
    limits: { resources: limits.resources, priority: limits.priority, retries: 0 },
    attempt: 1,
    resumes: false,
    resolve,
    carrier: { relay: scripts.relay, sends: [script, MEMBERS] },
  };
}

/** A carrier in an image sees only the linked files that are mounted for it. */
function linksToMount(members: Group<JobRequest>): StoredInput[] {
  if (members[0].spec.container === undefined) return [];
  return members.flatMap(({ spec }) => spec.inputs.filter(({ mode }) => mode === 'link'));
}

/** The sandbox gets a store like the instance's, and one copy of each linked file. */
function filesToSend(members: JobRequest[]): { files: UnitFile[]; inputs: StoredInput[] } {
  const files = new Map<string, UnitFile>();
  const inputs = new Map<string, StoredInput>();
  for (const { spec, files: own } of members) {
    for (const { use, name, snapshot } of own) {
      const source = use === 'link' ? spec.inputs.find((input) => input.name === name)?.source : undefined;
      if (snapshot) files.set(snapshot, { use: 'copy', name: `store/${snapshot}`, snapshot });
      else if (source) {
        files.set(source, { use: 'link', name: sharedLinkName(source) });
        inputs.set(source, { mode: 'link', name: sharedLinkName(source), source });
      }
    }
  }
  return { files: [...files.values()], inputs: [...inputs.values()] };
}
