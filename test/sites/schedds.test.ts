// A pool with two schedds, as at Fermilab's LPC and at CERN.
import { execa } from 'execa';
import { beforeAll, describe, expect } from 'vitest';
import { withOwnPool } from '../support/own-pool.ts';
import { lines, poll, read, sh } from '../support/workspace.ts';

const test = withOwnPool({
  config: `SCHEDD2 = $(SCHEDD)
    SCHEDD2_ARGS = -local-name SCHEDD2
    SCHEDD2.SCHEDD_NAME = second
    SCHEDD2.SPOOL = $(LOCAL_DIR)/spool2
    SCHEDD2.SCHEDD_LOG = $(LOG)/SchedLog2
    SCHEDD2.HISTORY = $(LOCAL_DIR)/spool2/history
    SCHEDD2.SCHEDD_ADDRESS_FILE = $(LOG)/second.address
    SCHEDD2.SCHEDD_DAEMON_AD_FILE = $(LOG)/second.ad
    DAEMON_LIST = $(DAEMON_LIST) SCHEDD2
    DC_DAEMON_LIST = + SCHEDD2`,
});
const BANNER = 'echo "Querying the 2 schedds of the pool [1 of 2]..."';
const TOOLS = ['q', 'rm', 'hold', 'release', 'qedit', 'history', 'status', 'config_val'];

let second = '';
const jobsAt = async (ws, ...schedd) =>
  lines((await execa('condor_q', [...schedd, '-constraint', `regexp("${ws.dir}", Iwd)`, '-af', 'JobStatus'])).stdout);
const queues = async (ws) => [await jobsAt(ws), await jobsAt(ws, '-name', second)];
const stuck = ['--memory', '4TB', '--', 'true'];

function wrappers(ws, submit = '') {
  for (const tool of TOOLS) ws.fakeTool(`condor_${tool}`, `${BANNER}; $real "$@"; code=$?; echo Done.; exit $code`);
  return ws.fakeTool('condor_submit', `${BANNER}; $real -name ${second} "$@" || exit; ${submit}`);
}

describe.concurrent('with several schedds', () => {
  beforeAll(async () => {
    const names = async () => lines((await execa('condor_status', ['-schedd', '-af', 'Name'])).stdout);
    await poll(async () => (await names()).length).toBe(2);
    second = (await names()).find((name) => name.startsWith('second'));
  });

  test('jobs are followed to the schedd that a wrapper picks, through its banners', async ({ ws }) => {
    const env = wrappers(ws);
    const sweep = ['run', '--grid', 'n=1..4', '--', 'echo', '{n}'];
    for (const more of [[], ['--tag', 'b', '--bundle', '2']]) {
      const { objects } = await ws.json([sweep[0], ...more, ...sweep.slice(1)], { env });
      expect(objects.map(({ result }) => read(result.stdout))).toEqual(['1\n', '2\n', '3\n', '4\n']);
    }
    await ws.dcapi(['submit', '--key', 'k', ...stuck], { env });
    expect((await ws.dcapi(['why', '--key', 'k'], { env })).stdout).toContain('4194304 MB of memory');
    for (const [command, states] of [
      ['hold', ['5']],
      ['release', ['1']],
      ['cancel', []],
    ]) {
      expect((await ws.dcapi([command, '--key', 'k'], { env })).exitCode).toBe(0);
      await poll(() => queues(ws)).toEqual([[], states]);
    }
  });

  test('a wrapper that fails after it has queued the job gives one run', async ({ ws }) => {
    const env = wrappers(ws, '[ $n != 1 ]');
    expect((await ws.dcapi(['run', '--', 'sh', '-c', `echo >>${ws.outside}/runs`], { env })).exitCode).toBe(0);
    expect([read(`${ws.outside}/runs`), ws.callsOf('condor_submit')]).toEqual(['\n', 1]);
    await poll(() => queues(ws)).toEqual([[], []]);
  });

  test("a job that the wrapper's schedd shows late is removed by the command that submitted it", async ({ ws }) => {
    const env = wrappers(ws, `[ $n = 1 ] || touch ${ws.outside}/again`);
    ws.fakeTool(
      'condor_q',
      `case "$*" in *DcapiCall*-limit*) [ -e ${ws.outside}/again ] || exit 0 ;; esac; exec $real "$@"`,
    );
    expect((await ws.dcapi(['run', '--', 'sh', '-c', `echo >>${ws.outside}/runs`], { env })).exitCode).toBe(0);
    expect([read(`${ws.outside}/runs`), ws.callsOf('condor_submit') > 1]).toEqual(['\n', true]);
    await poll(() => queues(ws)).toEqual([[], []]);
  });

  test("a killed submit leaves no job at the wrapper's schedd", async ({ ws }) => {
    const env = wrappers(ws, '[ $n != 1 ] || kill -9 $PPID');
    const run = ['run', '--key', 'k', '--', 'sh', '-c', `echo >>${ws.outside}/runs`];
    expect((await ws.dcapi(run, { env })).signal).toBe('SIGKILL');
    expect((await ws.dcapi(run, { env })).exitCode).toBe(0);
    await poll(() => queues(ws)).toEqual([[], []]);
    expect(read(`${ws.outside}/runs`)).toBe('\n');
  });

  test("jobs can be cancelled after the user's default has changed, in either direction", async ({ ws }) => {
    const env = { _CONDOR_SCHEDD_HOST: second };
    await ws.dcapi(['submit', '--key', 'here', ...stuck]);
    await ws.dcapi(['submit', '--key', 'there', ...stuck], { env });
    expect(await queues(ws)).toEqual([['1'], ['1']]);
    expect((await ws.dcapi(['cancel', '--key', 'here'], { env })).exitCode).toBe(0);
    await poll(() => queues(ws)).toEqual([[], ['1']]);
    expect((await ws.dcapi(['cancel', '--key', 'there'])).exitCode).toBe(0);
    await poll(() => queues(ws)).toEqual([[], []]);
  });

  test('the key Schedd picks one, whose history gives the end that a log lacks', async ({ ws }) => {
    const master = await ws.open({ schedd: second });
    const [unit] = await master.submit([sh(`${ws.atGate}; exit 7`)]);
    expect((await queues(ws)).map(({ length }) => length)).toEqual([0, 1]);
    await master.close();
    ws.openGate();
    await poll(() => queues(ws)).toEqual([[], []]);
    ws.write(`${unit.dir}/_dcapi_internal_log.txt`, '');
    expect((await ws.json(['wait', unit.id])).objects).toMatchObject([{ result: { exitCode: 7 } }]);
  });
});
