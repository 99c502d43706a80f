import fs from 'node:fs';
import path from 'node:path';
import { describe, expect } from 'vitest';
import { read, root, test } from '../support/workspace.ts';

const samples = `${root}/fixtures/c-master`;
const TEMPLATE = `executable = %x\narguments = %a\nenvironment = "FILES='%I|%O'"\noutput = %o\nerror = %e\nlog = %l\nqueue\n`;

/** The submit file that the C library wrote, which is the only record of a unit's input and output names. */
const submitFiles = {
  'the comments of the built-in template': (saved, inputs, outputs) =>
    `# List of input files: ${inputs}\n# List of output files: ${outputs}\n${saved}`,
  "the places where the user's template has them": (saved, inputs, outputs) =>
    saved.replace('output =', `environment = "FILES='${inputs}|${outputs}'"\noutput =`),
};

describe.concurrent('a unit that is taken over from the C master', () => {
  test.for(Object.keys(submitFiles))('gets its input and output names from %s', async (source, { ws }) => {
    fs.cpSync(`${samples}/suspended`, ws.dir, { recursive: true });
    const file = fs.readdirSync(ws.dir, { recursive: true }).find((name) => name.endsWith('_dcapi_condor_submit.txt'));
    const formerInput = `/tmp/dcapi-work/${path.dirname(file)}/in.txt`;
    ws.write(file, submitFiles[source](read(`${ws.dir}/${file}`), formerInput, 'a.txt,b.txt'));
    ws.write('job.tmpl', TEMPLATE);
    ws.write('dcapi.conf', read(`${samples}/dc-api.conf`).replace(/WorkingDirectory.*/, 'Backend = condor'));
    ws.script('worker', 'printf %s "$FILES"; touch a.txt b.txt');
    const unit = await (await ws.open()).get(read(`${ws.dir}/handle.txt`));
    await unit.resume();
    const { result } = await unit.wait();
    expect([result.ok, read(result.stdout)]).toEqual([true, `${unit.dir}/in.txt|a.txt,b.txt`]);
  });
});
