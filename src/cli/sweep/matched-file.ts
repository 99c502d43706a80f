// Decides where a job finds its file of `--each-file`, and whether the file has to be sent.
import fs from 'node:fs';
import path from 'node:path';
import { ancestorsOf } from '../collect/rows.js';
import type { MatchedFile } from '../spec/inputs.js';
import type { SpecOptions } from '../spec/options.js';
import { sameName } from './names.js';
import { namesIn } from './placeholders.js';

export function placeFile(source: string, project: string | undefined, options: SpecOptions): MatchedFile {
  const mentions = [...(options.in ?? []), ...(options.link ?? [])].filter((text) =>
    namesIn([text]).some((name) => sameName(name, 'file')),
  );
  const send = mentions.length === 0;
  if (path.isAbsolute(source)) return { source, inJob: source, send: send && project === undefined };
  const isInput = mentions.some((text) => sameName(text, '{file}'));
  const inProject = project === undefined || isInput ? undefined : path.relative(project, source);
  if (project === undefined || inProject === undefined || inProject.startsWith('../'))
    return { source, inJob: source.startsWith('../') ? path.basename(source) : source, send };
  // A virtual environment is a link to the original, which an input must not write into.
  const isLinked = ancestorsOf(inProject).some((dir) => fs.existsSync(path.join(project, dir, 'pyvenv.cfg')));
  // It is sent although it is in the project, because a project leaves files out for many reasons.
  return { source, inJob: inProject, send: send && !isLinked };
}
