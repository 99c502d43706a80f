// Habits of sites that can be imitated without a pool of their own. test/sites has the others.
import { describe, expect } from 'vitest';
import { lines, read, test } from '../support/workspace.ts';

const transferOf = async (ws, env) =>
  (await ws.dcapi(['submit', '--dry-run', '--', 'true'], { env })).stdout.match(/should_transfer_files = (\w+)/)[1];

describe.concurrent('habits of sites', () => {
  test.for([
    ['echo "ERROR: store_cred failed!"; exit 1', /credentials.*store_cred failed/s],
    ['echo "Hello, user."; echo "Please visit: https://tokens.invalid/key/1"', /credentials.*tokens\.invalid/s],
    ['echo "AUTHENTICATE:1003:Failed to authenticate with any method" >&2; exit 1', /expired credentials/],
    ['exec $real -spool "$@"', /cannot submit with -spool.*WorkingDirectory/s],
  ])('a condor_submit that does `%s` is explained, and not tried again', async ([script, message], { ws }) => {
    const { exitCode, stderr } = await ws.dcapi(['run', '--', 'true'], { env: ws.fakeTool('condor_submit', script) });
    expect([exitCode, stderr, ws.callsOf('condor_submit')]).toEqual([5, expect.stringMatching(message), 1]);
  });

  test('a site that refuses a whole sweep does not get a call for each row', async ({ ws }) => {
    const env = ws.fakeTool('condor_submit', 'echo "ERROR: Submit requirement Project not met" >&2; exit 1');
    await ws.dcapi(['submit', '--grid', 'n=1..200', '--', 'echo', '{n}'], { env });
    expect((await ws.json(['ls', '--failed'])).objects).toHaveLength(200);
    expect(ws.callsOf('condor_submit')).toBeLessThan(60);
  });

  test('files are transferred where jobs flock, or run as another user', async ({ ws }) => {
    const choices = [{}, { _CONDOR_FLOCK_TO: 'other.invalid' }, { _CONDOR_UID_DOMAIN: 'apart' }].map((env) =>
      transferOf(ws, env),
    );
    expect(await Promise.all(choices)).toEqual(['NO', 'YES', 'YES']);
  });

  test('a job that fits no slot is not called hopeless where more slots may come', async ({ ws }) => {
    await ws.dcapi(['submit', '--memory', '4TB', '--', 'true']);
    const why = async (env) => (await ws.dcapi(['why', '--all'], { env })).stdout.replace(/\s+/g, ' ');
    expect(await why()).toContain('No slot in the pool can run it');
    expect(await why({ _CONDOR_FLOCK_TO: 'other.invalid' })).toMatch(/may still start, because jobs can flock/);
    ws.configure('SlotsOnDemand = yes');
    expect(await why()).toMatch(/may still start, because slots come on demand/);
  });

  test('a large submit asks the collector twice, for one slot each time', async ({ ws }) => {
    const env = ws.fakeTool('condor_status', `echo "$1 $2" >>${ws.outside}/asked; exec $real "$@"`);
    await ws.dcapi(['submit', '--memory', '4TB', '--grid', 'n=1..120', '--', 'echo', '{n}'], { env });
    expect(lines(read(`${ws.outside}/asked`))).toEqual(['-limit 1', '-limit 1']);
  });
});
