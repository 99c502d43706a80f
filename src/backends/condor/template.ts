// Reads a `CondorSubmitTemplate`, and works out what it asks for in the matters that dcapi also has a say in.
import { plainNameFault } from '../../box/names.js';
import { readConfigText } from '../../config/dialect.js';
import { DcapiError } from '../../errors.js';
import { parseBoolean } from '../../support/values.js';
import { COMMAND_NAME, canonical, FORBIDDEN, type Line } from './commands.js';

export interface Template {
  file: string;
  /** The lines that go into the submit file, with their %-codes still in them. */
  lines: Line[];
  /** Only assignments, each made once and the same for every job of a cluster, so that units can share a call. */
  plain: boolean;
  /** The commands that we take over, by canonical name, with the template's own macros filled in. */
  asks: Map<string, string>;
  transfer: boolean | 'auto' | undefined;
  extraInputs: string[];
  extraOutputs: string[];
}

const TAKEN_OVER =
  /^(executable|input|output|error|log|logxml|initialdir|hold|shouldtransferfiles|whentotransferoutput|transferexecutable|transferinputfiles|transferoutputfiles|periodicremove)$/;
export const JOB_ID_MACRO = /\$\((cluster(?:id)?|proc(?:ess|id))\)/gi;

export function readTemplate(file: string): Template {
  const template: Template = {
    file,
    lines: [],
    plain: true,
    asks: new Map(),
    transfer: undefined,
    extraInputs: [],
    extraOutputs: [],
  };
  const macros = new Map<string, string>();
  const where = new Map<string, number>();
  const refuse = (number: number | undefined, why: string): never => {
    throw new DcapiError('BAD_CONFIG', `${file}:${number}: this template cannot be honoured: ${why}.`);
  };
  let depth = 0;
  let queued = false;
  for (const [number, text] of logicalLines(readConfigText(file))) {
    if (text.startsWith('#')) {
      template.lines.push({ value: text });
      continue;
    }
    if (queued) refuse(number, 'a unit is one job, so nothing may follow the queue statement');
    const [, key = '', value = ''] = /^([^\s=]+)\s*=\s*(.*)$/s.exec(text) ?? [];
    if (/^queue\b(?!\s*=)/i.test(text)) {
      queued =
        (/^queue(\s+1)?$/i.test(text) && depth === 0) ||
        refuse(number, 'a unit is one job, so only a plain "queue" will do');
    } else if (COMMAND_NAME.test(key)) {
      const name = canonical(key);
      if (FORBIDDEN.test(name)) refuse(number, `${key} belongs to dcapi`);
      if (TAKEN_OVER.test(name) && depth > 0) refuse(number, `${key} cannot stand inside an if`);
      const perJob =
        /\$\((cluster|proc|step|row|item|node)/i.test(value) || value.toLowerCase().includes(`$(${key.toLowerCase()})`);
      if (where.has(name) || perJob) template.plain = false;
      where.set(name, number);
      macros.set(key.toLowerCase(), value);
      if (TAKEN_OVER.test(name)) template.asks.set(name, value);
      else template.lines.push({ key, value });
    } else if (/^(if|elif|else|endif|include|use)\b/i.test(text) && !/%[na]/.test(text)) {
      depth += Number(/^if\b/i.test(text)) - Number(/^endif\b/i.test(text));
      template.plain = false;
      template.lines.push({ value: text });
    } else refuse(number, `expected "command = value", got "${text}"`);
  }
  for (const [name, value] of template.asks) template.asks.set(name, fillMacros(value, macros));
  const args = template.lines.findLast(({ key }) => key && canonical(key) === 'arguments')?.value ?? '';
  if (fillMacros(args.replace(/%./g, ''), macros).replaceAll('%%', '').includes('%a')) {
    refuse(
      where.get('arguments'),
      '%a must stand in the arguments line itself, or the arguments would not arrive exactly',
    );
  }
  interpret(template, (name, why) => refuse(where.get(name), why));
  return template;
}

/** The assignments that go into the submit file. */
export function commandsOf({ lines }: Template): [string, string][] {
  return lines.flatMap(({ key, value }): [string, string][] => (key ? [[key, value]] : []));
}

function interpret(template: Template, refuse: (name: string, why: string) => never): void {
  const { asks } = template;
  const ask = (name: string): string => asks.get(name) ?? '';
  if (!/^(%w\/?|\.\/?|)$/.test(ask('initialdir')))
    refuse('initialdir', "a job must start in its unit's directory, which is %w");
  if (parseBoolean(ask('hold') || 'no') !== false)
    refuse('hold', 'dcapi submits on hold and then releases; use hold() on the unit');
  if (parseBoolean(ask('logxml') || 'no') !== false) refuse('logxml', 'only a log in the text format can be read');
  for (const name of ['output', 'error']) {
    if (ask(name).replace(JOB_ID_MACRO, '').includes('$')) refuse(name, `dcapi cannot tell which file ${ask(name)} is`);
  }
  // Our own lists hold the executable, the inputs, the outputs and the boxes.
  const extra = (name: string): string[] =>
    ask(name)
      .split(',')
      .map((item) => item.trim().replace(/^(%w|\.)\//, ''))
      .filter((item) => !/^(%[IOxoel]|_dcapi_.*|dc_\w+\.txt|""|)$/.test(item));
  template.extraInputs = extra('transferinputfiles');
  template.extraOutputs = extra('transferoutputfiles');
  const odd = template.extraOutputs.find((name) => plainNameFault(name) || /[$%]/.test(name));
  if (odd) refuse('transferoutputfiles', `${odd} is not a plain name`);

  const mode = ask('shouldtransferfiles').toUpperCase();
  const extras = template.extraInputs.length + template.extraOutputs.length > 0;
  if (mode && mode !== 'IF_NEEDED' && parseBoolean(mode) === undefined)
    refuse('shouldtransferfiles', 'expected YES, NO or IF_NEEDED');
  if (extras && parseBoolean(mode) === false)
    refuse('shouldtransferfiles', 'it names files to transfer and turns the transfer off');
  template.transfer = extras || (mode === 'IF_NEEDED' ? 'auto' : parseBoolean(mode));
}

/** Lines with their numbers, continuations joined and blank ones left out. */
function* logicalLines(text: string): Generator<[number, string]> {
  let pending = '';
  for (const [index, physical] of `${text}\n`.split(/\r\n|[\r\n]/).entries()) {
    const line = physical.trim();
    if (line.startsWith('#')) {
      if (!pending) yield [index + 1, line];
    } else if (line.endsWith('\\')) pending += line.slice(0, -1);
    else {
      if (pending + line) yield [index + 1, (pending + line).trim()];
      pending = '';
    }
  }
}

function fillMacros(value: string, macros: Map<string, string>, depth = 0): string {
  return value.replace(/(?<!\$)\$\((\w+)\)/g, (macro, name: string) => {
    const inner = macros.get(name.toLowerCase());
    return inner === undefined || depth > 4 ? macro : fillMacros(inner, macros, depth + 1);
  });
}
