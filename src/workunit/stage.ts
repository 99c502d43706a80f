// Builds a unit's directory out of sight, and lets it appear by one rename.
import fs from 'node:fs';
import { CLIENT_CONFIG } from '../box/names.js';
import { hasErrno } from '../errors.js';
import { lstat, makeDir } from '../support/files.js';
import { copyTree, removeTree } from '../support/trees.js';
import type { Instance } from './instance.js';
import { UnitPaths } from './paths.js';
import type { Plan } from './plan.js';
import type { Store } from './store.js';
import type { StoredInput, StoredSpec } from './stored.js';

/** An input that is also an output gets this modification time, and counts as written once it has another. */
const UNTOUCHED = new Date('2000-01-01T00:00:00Z');

/** False if a unit with this id exists. */
export async function stageUnit(instance: Instance, store: Store, { spec, texts, configText }: Plan): Promise<boolean> {
  instance.make();
  const staged = new UnitPaths(instance.owners.temporary());
  let placed = false;
  try {
    fs.mkdirSync(staged.dir, 0o700);
    fs.mkdirSync(staged.ours, 0o700);
    fs.writeFileSync(staged.own('spec.json'), JSON.stringify(spec));
    // So that a unit whose spec is damaged can still be reported under its whole name.
    if (spec.tag) fs.writeFileSync(staged.own('name'), instance.paths.unitName(spec.id, spec.tag));
    fs.writeFileSync(staged.file(CLIENT_CONFIG), configText);
    const { name, source } = spec.executable;
    if (name) await store.link(source, new Map(spec.digests).get(name) ?? '', staged.file(name));
    for (const input of spec.inputs) {
      await stageInput(input, texts.get(input.name) ?? '', staged.file(input.name));
      await keepOriginal(spec, input, staged);
    }
    placed = place(instance, staged.dir, spec.id);
    return placed;
  } finally {
    if (!placed) await removeTree(staged.dir);
  }
}

function place(instance: Instance, dir: string, id: string): boolean {
  if (!lstat(instance.paths.shard(id))) makeDir(instance.paths.shard(id));
  try {
    fs.renameSync(dir, instance.paths.unit(id));
    return true;
  } catch (error) {
    if (hasErrno(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

async function stageInput({ mode, source = '' }: StoredInput, text: string, target: string): Promise<void> {
  if (mode === 'text') fs.writeFileSync(target, text);
  else if (mode === 'link') fs.symlinkSync(source, target);
  else if (mode === 'copy' || (mode === 'move' && !hardLink(source, target))) await copyTree(source, target);
}

/** A move starts as a second name, where it can. The first is removed once the unit is safely on disk. */
function hardLink(source: string, target: string): boolean {
  const stats = fs.lstatSync(source);
  if (!stats.isFile() || stats.nlink > 1) return false;
  try {
    fs.linkSync(source, target);
    return true;
  } catch {
    return false;
  }
}

/** A job may change or delete its inputs, so a unit that expects another attempt keeps a second copy of them. */
export async function keepOriginal(spec: StoredSpec, { name, mode }: StoredInput, paths: UnitPaths): Promise<void> {
  const alsoOutput = spec.outputs.includes(name);
  if (mode === 'link' || mode === 'url' || !(alsoOutput || spec.retries > 0)) return;
  makeDir(paths.own('original'));
  await copyTree(paths.file(name), `${paths.own('original')}/${name}`);
  if (alsoOutput) markUntouched(paths.file(name));
}

export function markUntouched(entry: string): void {
  for (const each of treeOf(entry)) fs.utimesSync(each, UNTOUCHED, UNTOUCHED);
}

export function isUntouched(entry: string): boolean {
  return treeOf(entry).every((each) => lstat(each)?.mtimeMs === UNTOUCHED.getTime());
}

function treeOf(entry: string): string[] {
  const inside = lstat(entry)?.isDirectory() ? fs.readdirSync(entry, { recursive: true, encoding: 'utf8' }) : [];
  return [entry, ...inside.map((name) => `${entry}/${name}`)];
}
