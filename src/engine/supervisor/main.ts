// The supervisor's own process: main.js BACKEND DIRECTORY OPTIONS [start]. With `start`, it only starts another one.
import fs from 'node:fs';
import { stayKept } from '../../backends/local/supervisor-keeper.js';
import { supervisorCommand } from '../../backends/supervisor-command.js';
import { Config, type ConfigOptions } from '../../config/config.js';
import type { Log } from '../../config/logger.js';
import { messageOf } from '../../errors.js';
import { InstancePaths } from '../../storage/paths.js';
import { lstat, unlink } from '../../support/files.js';
import { logLine } from '../../support/log-format.js';
import { buildEngine } from '../engine.js';

const LOG_BYTES = 2 ** 20;

const [name, dir = '', options = '{}', mode] = process.argv.slice(2);
const backend = name === 'local' ? 'local' : 'condor';
const logFile = new InstancePaths('', '', dir).file('supervisor.log');

const log: Log = (level, text) => {
  try {
    if (mode === 'start') return void process.stderr.write(`dcapi: ${text}\n`);
    if ((lstat(logFile)?.size ?? 0) > LOG_BYTES) unlink(logFile);
    fs.appendFileSync(logFile, logLine(level, text));
  } catch {
    // The instance has been deleted, or the disk is full.
  }
};

try {
  process.title = `dcapi-supervisor ${dir}`;
  process.chdir(dir);
  const config = new Config(JSON.parse(options) as ConfigOptions);
  // The process that started this one has reported them.
  config.warnings.length = 0;
  const engine = buildEngine(config, log);
  const { instance } = engine.catalog;
  engine.handover.disable();
  engine.backends.keepsUnitsInPlace = true;
  if (mode === 'start') await engine.handover.start(backend);
  else {
    const letGo = backend === 'local' && stayKept(instance, supervisorCommand(backend, instance.paths, config));
    await engine.supervise({ unlessRunning: true });
    if (letGo) letGo();
  }
  await engine.close();
} catch (error) {
  log('error', `The supervisor has stopped: ${messageOf(error)}`);
  process.exitCode = 1;
}
