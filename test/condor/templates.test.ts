import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { read, test } from '../support/workspace.ts';

const ARGS = ['two words', '', 'it\'s "x"', '$(Cluster) $$(y) \\', '%n'];
const shown = (args) => args.map((arg) => `[${arg}]`).join('');

async function runWith(ws, template, more = {}) {
  ws.write('job.tmpl', template);
  ws.script('worker', 'printf "[%s]" "$@"; printf %s "$CODES" >&2');
  ws.configure('[Client-worker]\nCondorSubmitTemplate = job.tmpl');
  const units = await (await ws.open()).submit([ARGS, ['other']].map((args) => ({ client: 'worker', args, ...more })));
  return Promise.all(units.map((unit) => unit.wait()));
}

describe.concurrent('submit templates', () => {
  test.for([
    ['%a', []],
    ['"%a"', []],
    ['-v %a', ['-v']],
    ['"\'a b\' %a"', ['a b']],
  ])('arguments = %s delivers exact arguments, in one batch', async ([value, first], { ws }) => {
    const [one, two] = await runWith(
      ws,
      `Executable = %x\r\narguments = ${value}\r\noutput = %o\nerror = %e\nlog = %l\nQueue\n`,
    );
    expect([one, two].map(({ result }) => read(result.stdout))).toEqual([
      shown([...first, ...ARGS]),
      shown([...first, 'other']),
    ]);
    expect(two.jobId).toBe(one.jobId.replace(/0$/, '1'));
  });

  test('every %-code is filled in, and a tag stays text', async ({ ws }) => {
    const tag = 'a" $(x) \' b\\';
    const template =
      '# %n\nexecutable = %x\nenvironment = "CODES=\'%n|%i|%w|%c|%x|%r|%u|%o|%e|%l|%I|%O|%%|%z|%d\'"\nqueue';
    const [{ name, id, dir, result }] = await runWith(ws, template, {
      tag,
      inputs: { in: { text: '' } },
      outputs: ['a', 'b'],
    });
    const values = [
      name,
      id,
      dir,
      'worker',
      'worker',
      '5',
      'vanilla',
      'dc_stdout.txt',
      'dc_stderr.txt',
      '_dcapi_internal_log.txt',
      `${dir}/in`,
      'a,b',
      '%',
      'z',
    ];
    expect(read(result.stderr).split('|')).toEqual([
      ...values,
      expect.stringMatching(/^\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}$/),
    ]);
  });

  test.for(['', 'log = elsewhere.log\noutput = out.$(Process)'])(
    'a template with %j still gives events and output',
    async (lines, { ws }) => {
      const [, { result }] = await runWith(ws, `executable = %x\narguments = %a\n${lines}\nqueue`);
      expect([result.ok, read(result.stdout)]).toEqual([true, '[other]']);
    },
  );

  test('the template of the docs works', async ({ ws }) => {
    const [{ result }] = await runWith(ws, blocksOf('docs/config.md', 'condor')[0]);
    expect(read(result.stdout)).toBe(shown(['-v', ...ARGS]));
  });

  test.for(['queue 5', 'initialdir = /tmp', 'log_xml = true', 'hold = true', 'nonsense'])(
    'a template with %j is refused',
    async (line, { ws }) => {
      await expect(runWith(ws, `executable = %x\n${line}\n`)).rejects.toMatchObject({
        code: 'BAD_CONFIG',
        message: expect.stringContaining('job.tmpl:2'),
      });
    },
  );
});
