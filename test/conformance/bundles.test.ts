import fs from 'node:fs';
import path from 'node:path';
import { describe, expect } from 'vitest';
import { jobsOf, noting, submitBundle } from '../support/bundles.ts';
import { contentsOf, firstTime, notes, settle, stdoutOf } from '../support/jobs.ts';
import { backend, drain, isAlive, lines, poll, read, sh, test } from '../support/workspace.ts';

function outcomeOf({ state, reason, result }) {
  const { ok, exitCode, signal, missingOutputs, stderrTail } = result ?? {};
  const content = (file) =>
    fs.lstatSync(file).isDirectory() ? contentsOf(file) : fs.lstatSync(file).isFile() && read(file);
  const outputs = Object.entries(result?.outputs ?? {}).map(([name, file]) => {
    return [name, content(file), fs.lstatSync(file).mode];
  });
  const [stdout, stderr] = result ? [result.stdout, result.stderr].map(read) : [];
  return { state, reason, ok, exitCode, signal, missingOutputs, stderrTail, stdout, stderr, outputs };
}

describe.concurrent('a member of a bundle', () => {
  test('has the result that it would have in a job of its own', async ({ ws, master }) => {
    const files = [ws.write('copied', 'copied\n', 0o751), ws.write('tree/sub/leaf', 'leaf\n', 0o640)];
    for (const file of files) fs.utimesSync(file, 1e9, 1e9);
    ws.write('project/data/given', 'given\n');
    ws.write('project/out/old', 'old\n');
    const inputs = {
      'in/copied': files[0],
      tree: `${ws.dir}/tree`,
      linked: { path: ws.write('linked', 'linked\n'), mode: 'link' },
      folder: { path: `${ws.dir}/tree`, mode: 'link' },
    };
    const odd = ['', ' a  b ', `it's "x"`, '$HOME `id` \\', '*', '-n', 'é', 'one\u2028dc_member 0 ab/cd 0'];
    const variables = "env | grep -E '^(PATH|MINE|dc_.*|_DCAPI_WORKER|[A-Z_]*THREAD[A-Z_]*)=' | sort; umask; cat";
    const oddFiles = `for n in 'caf\\351' 'a\\nb' 'c\\\\d' ' e '; do echo x >"tree/$(printf "$n")"; done`;
    const specs = [
      { executable: '/bin/sh', args: ['-c', 'printf "[%s]" "$@"; echo warned >&2; exit 137', 'sh', ...odd] },
      sh(variables, { env: { MINE: "a 'b' $c", PATH: '/bin:/mine', OMP_NUM_THREADS: '3' }, stdin: { text: 'in\n' } }),
      sh(`${variables}; grep SigIgn /proc/self/status; kill -9 $$`),
      sh(
        "stat -c '%a %Y' in/copied tree/sub/leaf; cat in/copied linked folder/sub/leaf; ls | grep -v _dcapi_; echo >in/copied",
        {
          inputs,
        },
      ),
      sh('cat in/copied', { inputs, outputs: ['absent', 'in/copied'] }),
      sh('cat data/given >out/new', { project: `${ws.dir}/project`, outputs: ['out'] }),
      sh(`mkdir tree; ${oddFiles}; echo 1 >a/b/c; chmod 700 a/b/c; ln -s a/b/c x.txt; touch y.txt 'z ' 'b\\s' ./-r`, {
        outputs: ['tree', 'a/b/c', '*.txt', 'z*', 'b*', '-r'],
      }),
      sh('echo said; mkfifo pipe; ln -s nowhere link', { outputs: ['pipe', 'link'] }),
    ];
    const relative = { executable: ws.script('program', 'echo "$0" "$1"') };
    const relatives = ['a', 'b'].map((word) => ({ ...relative, args: [word] }));
    const members = [...(await submitBundle(master, specs)), ...(await submitBundle(master, relatives))];
    const alone = (await settle(await master.submit([...specs, ...relatives]))).map(outcomeOf);
    expect(alone.map(({ ok, exitCode, signal }) => ok || (signal ?? exitCode))).toEqual([
      137,
      true,
      9,
      true,
      0,
      true,
      true,
      0,
      true,
      true,
    ]);
    expect((await settle(members)).map(outcomeOf)).toEqual(alone);
  });

  test('has exactly its own stdout and stderr, however short it is and however it ends', async ({ master }) => {
    const cases = [
      ['true', '', '', 0],
      ['printf %s -n', '-n', '', 0],
      ["printf 'a\\0b\\n\\n'; printf ' é\\\\ .\\n' >&2", 'a\0b\n\n', ' é\\ .\n', 0],
      ['printf %4000s x', `${' '.repeat(3999)}x`, '', 0],
      ['printf half >&2; kill -9 $$', '', 'half', -9],
      ['echo reopened >>/dev/stderr; ulimit -c 0; kill -SEGV $$', '', 'reopened\n', -11],
      ['echo Killed >&2; exit 137', '', 'Killed\n', 137],
      ['echo gone; rm dc_stdout.txt', 'gone\n', '', 0],
    ];
    const statuses = await settle(
      await submitBundle(
        master,
        cases.map(([script]) => sh(script)),
      ),
    );
    expect(
      statuses.map(({ result }) => [read(result.stdout), read(result.stderr), result.exitCode ?? -result.signal]),
    ).toEqual(cases.map(([, ...outcome]) => outcome));
  });

  test.for([1, 6])('waits for a filter of its stdout, with a bundle size of %i', async (bundle, { master }) => {
    const filters = ['while read l; do /bin/echo $l; done', 'sleep 0.3; cat'].flatMap((each) => [each, each, each]);
    const specs = filters.map((filter) => ({
      executable: 'bash',
      args: ['-c', `exec > >(${filter}); seq 30`],
      bundle,
    }));
    const statuses = await master.waitAll(await master.submit(specs));
    expect(statuses.map((status) => lines(stdoutOf(status)).length)).toEqual(Array(6).fill(30));
  });

  test.for([1, 2])('waits for a slow filter, within the time limit, in a bundle of %i', async (bundle, { master }) => {
    const bash = (script, more) => ({ executable: 'bash', args: ['-c', script], bundle, ...more });
    const specs = [
      bash('exec > >(while read l; do sleep 1.2; echo $l; done); seq 3'),
      bash('exec > >(cat >tmp; sh -c "sleep 3; cat" <tmp; :); seq 3'),
      bash('exec > >(sort -n); sleep 100 & seq 3'),
      bash('exec > >(sleep 50; cat); seq 3', { timeLimit: 3 }),
    ];
    const statuses = await master.waitAll(await master.submit(specs));
    expect(statuses.pop().reason).toContain('time limit of 3 s');
    expect(statuses.map((status) => [status.result.ok, stdoutOf(status)])).toEqual(Array(3).fill([true, '1\n2\n3\n']));
    expect(statuses[0].result.usage.wallSeconds).toBeGreaterThanOrEqual(3);
  });

  test('is one of hundreds that waitAll gives in order', async ({ master }) => {
    const specs = Array.from({ length: 600 }, (_, n) => ({ executable: '/bin/echo', args: [`${n}`], bundle: 300 }));
    const units = await master.submit(specs);
    expect((await master.waitAll(units)).map(stdoutOf)).toEqual(specs.map(({ args }) => `${args[0]}\n`));
    expect(fs.statSync(units[599].dir).mode & 0o777).toBe(0o700);
    await expect(master.waitAll([units[0].name])).rejects.toThrow('Expected an array of units');
    await expect(master.waitAll(units, { signal: new AbortController() })).rejects.toThrow('must be an AbortSignal');
    await units[0].destroy();
    await expect(master.waitAll(units)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('has its own messages, retries, steps of time and dependents', async ({ ws, master }) => {
    const part = { tag: 'map', outputs: ['part'] };
    const box = '_dcapi_client_messages';
    const units = await submitBundle(master, [
      sh(`mkdir -p ${box}; printf hello >m; mv m ${box}/message.1; echo 1 >part`, part),
      sh(`ls part; echo 2 >part; ! ${firstTime(ws)}`, { ...part, retries: 1 }),
      sh(`mkdir ${ws.outside}/slow && { ${ws.atGate}; }; echo 3 >part`, { ...part, timeLimit: '1s,1h' }),
    ]);
    const merge = { after: 'map', gather: 'parts', bundle: 2 };
    const merges = await master.submit([sh('cat parts/*/part', merge), sh('sort -r parts/*/part', merge)]);
    const events = await drain(master);
    expect(events.filter(([type]) => type !== 'result')).toEqual([['message', 'hello']]);
    expect((await settle(units)).map((status) => [status.attempt, stdoutOf(status)])).toEqual([
      [1, ''],
      [2, ''],
      [2, ''],
    ]);
    expect((await settle(merges)).map(stdoutOf)).toEqual(['1\n2\n3\n', '3\n2\n1\n']);
  });

  test('harms no sibling, whatever it does', async ({ ws, master }) => {
    const daemon = (how) => `${how} sleep 300 >/dev/null 2>&1 & echo $! >>${ws.outside}/pids`;
    const daemons = ['', 'setsid', 'setsid env -i'].map(daemon).join('; ');
    const late = { state: 'aborted', reason: 'The job ran past its time limit of 1 s' };
    const ok = { result: { ok: true } };
    const villains = [
      [sh('kill 0; sleep 30'), { result: { signal: 15 } }],
      [sh(`${daemons}; sleep 0.2; kill -9 0`), { result: { signal: 9 } }],
      [sh('kill -s ALRM 0; sleep 30'), { result: { signal: 14 } }],
      [sh('sleep 300', { timeLimit: 1 }), late],
      [sh('trap "" TERM; sleep 300', { timeLimit: 1 }), late],
      [sh(daemons), ok],
      [sh('find . -mindepth 1 -delete'), ok],
      [sh('mkdir d; touch d/f; chmod -R a-w .'), ok],
      [sh('[ -z "$_CONDOR_SCRATCH_DIR" ] || { cd "$TMPDIR" && touch ..left; }'), ok],
      [sh('[ -z "$_CONDOR_SCRATCH_DIR" ] || { cd "$TMPDIR" && mkdir d && touch d/f && chmod -R a-w .; }'), ok],
    ];
    const look = 'ls | grep -v dc; [ -z "$_CONDOR_SCRATCH_DIR" ] || ls -A "$TMPDIR" 2>&1';
    const specs = villains.flatMap(([spec], n) => [spec, noting(ws, n, look)]);
    const statuses = await settle(await submitBundle(master, specs));
    expect(statuses).toMatchObject(villains.flatMap(([, end]) => [end, { attempt: 1, ...ok }]));
    const siblings = statuses.filter((_, n) => n % 2);
    expect(siblings.map((status) => stdoutOf(status) + read(status.result.stderr))).toEqual(
      villains.map((_, n) => `${n}\n`),
    );
    expect([new Set(statuses.map(({ jobId }) => jobId)).size, notes(ws).length]).toEqual([1, villains.length]);
    expect(lines(read(`${ws.outside}/pids`)).map(isAlive)).toEqual(Array(6).fill(false));
  });

  test('is an ordinary unit on the command line, and has at most 5 directory entries', async ({ ws, master }) => {
    const script = 'echo out {n}; [ {n} != 7 ] || { echo broken >&2; exit 3; }';
    const args = ['--tag', 't', '--grid', 'n=1..80', '--', 'sh', '-c', script];
    const entries = () => fs.readdirSync(`${ws.dir}/.dcapi-test`, { recursive: true });
    expect((await ws.dcapi(['run', '--bundle', '40', ...args])).exitCode).toBe(1);
    // The folders that spread the units out are at most 256, however many units there are.
    // Listing fails if the runner removes its own folder meanwhile.
    await poll(() => entries().filter((name) => path.basename(name).length > 2).length).toBeLessThanOrEqual(5 * 80);
    const units = await master.list({});
    const { name, dir } = units[6];
    const [failed, why, table, show, logs] = await Promise.all([
      ws.json(['ls', '--failed']),
      ...[['why'], ['table', '--tag', 't'], ['show', name], ['logs', name]].map((words) => ws.dcapi(words)),
    ]);
    const jobs = await jobsOf(units);
    expect(jobs).toEqual([expect.stringMatching(/^[\d.]+$/), expect.stringMatching(/^[\d.]+$/)]);
    expect(failed.objects).toMatchObject([{ name, jobId: jobs[0], result: { exitCode: 3, stderrTail: 'broken\n' } }]);
    expect([why.stdout, table.stdout, show.stdout, logs.stdout]).toEqual(
      ['broken', '\n7,failed,', 'Exited with code 3', 'out 7\n'].map((text) => expect.stringContaining(text)),
    );
    await ws.dcapi(['retry', '--wait', name]);
    expect(await units[6].status()).toMatchObject({ attempt: 2, result: { exitCode: 3 } });
    expect(await ws.dcapi(['rm', '--force', name])).toMatchObject({ exitCode: 0 });
    expect([fs.existsSync(dir), stdoutOf(await units[7].status())]).toEqual([false, 'out 8\n']);
    await ws.dcapi(['submit', '--bundle', 'auto', ...args]);
    expect(await master.counts()).toMatchObject({ total: 80, ok: 79 });
  });

  test('is refused what a bundle cannot offer, by name', async ({ ws, master }) => {
    const refusals = [
      [{ checkpoint: { files: ['state'] } }, 'checkpoint files'],
      [{ bundle: 0 }, 'bundle'],
      [{ bundle: 5001 }, 'from 1 to 5000'],
    ];
    if (backend === 'condor') {
      refusals.push(
        [{ inputs: { data: { url: 'file:///data' } } }, 'an input from a URL'],
        [{ condor: { on_exit_hold: 'true' } }, 'on_exit_hold'],
        [{ condor: { max_retries: 2 } }, 'max_retries'],
      );
      ws.configure(`CondorSubmitTemplate = ${ws.write('template', 'queue\n')}`);
      await expect((await ws.open()).submit([sh('true', { bundle: 2 })])).rejects.toThrow('the submit template');
    }
    for (const [more, text] of refusals)
      await expect(master.submit([sh('true', { bundle: 2, ...more })])).rejects.toThrow(text);
    expect(await master.counts()).toMatchObject({ total: 0 });
  });
});
