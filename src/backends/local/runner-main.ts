import { asStorageError, messageOf } from '../../errors.js';
import { Instance } from '../../storage/instance.js';
import { InstancePaths } from '../../storage/paths.js';
import { Runner } from './runner.js';

const [workingDirectory = '', name = '', slots] = process.argv.slice(2);
// So that `pkill node`, aimed at a master, spares it.
process.title = `dcapi-runner ${workingDirectory}`;
// The process that started it is the only reader, and is soon gone.
process.stderr.on('error', () => {});
try {
  // Every path is relative to the instance's directory, so the runner goes on when the project is renamed.
  await new Runner(new Instance(new InstancePaths(workingDirectory, name, '.')), Number(slots)).run();
} catch (error) {
  process.stderr.write(messageOf(asStorageError(error)));
  process.exitCode = 1;
}
