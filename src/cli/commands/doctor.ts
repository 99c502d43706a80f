// Checks the config, the directory, the tools and the pool, by running a probe unit.
import { randomUUID } from 'node:crypto';
import { hasCode } from '../../errors.js';
import { DcapiError, type Master, type Setup } from '../../index.js';
import { loadFsExtra } from '../../support/lazy.js';
import { describeSupervisor } from '../output/supervisor.js';
import { plural } from '../output/text.js';
import { reportProgress } from '../progress.js';
import type { Session } from '../session.js';

// It sends a message, gives the answer ten seconds to come, and writes its output.
const PROBE = [
  'mkdir -p out; printf ping >out/tmp; mv out/tmp out/message.1',
  'for i in 1 2 3 4 5 6 7 8 9 10; do [ -e in/message.1 ] && echo answered && break; sleep 1; done >probe.txt',
].join('; ');

export async function doctor(session: Session, _: string[], { client }: { client?: string }): Promise<void> {
  const { out, signal } = session;
  const report = (check: string, level: 'ok' | 'warning' | 'failed', text: string): void => {
    if (out.json) out.object({ check, ok: level !== 'failed', level, text });
    else out.tell(`${check}: ${level}\n  ${text}`);
  };
  const step = async <T>(check: string, work: () => Promise<T>): Promise<T> => {
    try {
      return await work();
    } catch (error) {
      report(hasCode(error, 'STORAGE') ? 'Directory' : check, 'failed', 'See the error that follows.');
      throw error;
    }
  };

  const master = await step('Config', () => session.master());
  const { file, warnings } = master.config;
  report(
    'Config',
    warnings.length > 0 ? 'warning' : 'ok',
    [file ? `Read ${file}.` : 'There is none, so the defaults apply.', ...warnings].join('\n  '),
  );
  const setup = await step('Back end', () => master.setup({ client, signal }));
  const { total, unknown } = await master.counts();
  report(
    'Directory',
    unknown > 0 ? 'warning' : 'ok',
    `${master.dir} has ${plural(total, 'unit')}${unknown > 0 ? `, ${unknown} of them damaged. Run \`dcapi why --state unknown\` for details.` : '.'}`,
  );
  report(
    'Back end',
    'ok',
    `${setup.backend}, because ${setup.why}. The queue at ${setup.place} has ${plural(setup.queued, 'job')} of this instance.`,
  );
  if (setup.fileTransfer)
    report('File transfer', 'ok', `${setup.fileTransfer.transfer ? 'On' : 'Off'}, because ${setup.fileTransfer.why}.`);
  report('Supervisor', ...(await checkSupervisor(master, signal)));

  const { host, answered } = await step('Probe', () => probe(session, setup));
  report('Probe', 'ok', `A unit ran on ${host}, and its output came back.`);
  const cutOff =
    'They arrive only when a job ends, as happens where chirp is turned off. send and an unforced suspend cannot reach an executing unit.';
  report('Messages', answered ? 'ok' : 'warning', answered ? 'They travel both ways while a job runs.' : cutOff);
}

async function checkSupervisor(master: Master, signal: AbortSignal): Promise<['ok' | 'warning', string]> {
  const found = await master.supervisor({ signal });
  if (found.state !== 'missing' && found.state !== 'held')
    return [found.state === 'off' ? 'warning' : 'ok', describeSupervisor(found)];
  const now = await master.supervisor({ signal, start: true });
  if (now.state !== 'starting' && now.state !== 'running') return ['warning', describeSupervisor(now)];
  const before = found.state === 'held' ? "The supervisor's job was held" : 'No supervisor was running';
  return ['warning', `${before}, so a new one has been started.`];
}

/** It uses an instance of its own, so that a master running in the real one does not receive the probe's result. */
async function probe(
  session: Session,
  { backend, fileTransfer }: Setup,
): Promise<{ host: string | null; answered: boolean }> {
  const { signal } = session;
  const fse = await loadFsExtra();
  const boxes = { masterMessageBox: 'in', clientMessageBox: 'out' };
  const master: Master = await session.open({
    instanceUUID: `doctor-${randomUUID().slice(0, 8)}`,
    backend,
    fileTransfer: fileTransfer?.transfer,
    submitRetry: 1,
    supervisor: false,
    ...boxes,
    onLog: undefined,
  });
  const done = new AbortController();
  const unit = await master.create({ executable: '/bin/sh', args: ['-c', PROBE], outputs: ['probe.txt'] });
  try {
    await unit.submit({ signal });
    session.out.say('Waiting for a probe unit to run…');
    void reportProgress(session.out, master, [unit], done.signal);
    await master.process({ message: () => unit.send('pong').catch(() => {}) }, { signal });
    const { result, reason } = await unit.status();
    if (!result?.ok) throw new DcapiError('WRONG_STATE', `The probe did not succeed: ${reason}`);
    return {
      host: result.usage.host,
      answered: (await fse.readFile(result.outputs['probe.txt'] ?? '', 'utf8')) !== '',
    };
  } finally {
    done.abort();
    await unit.destroy({ signal: AbortSignal.timeout(20_000) }).finally(() => master.close());
    await fse.remove(master.dir);
  }
}
