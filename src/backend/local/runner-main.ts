import { InstancePaths } from '../../workunit/paths.js';
import { Runner } from './runner.js';

const [workingDirectory = '', instance = '', slots] = process.argv.slice(2);
// So that `pkill node`, aimed at a master, spares it.
process.title = `dcapi-runner ${workingDirectory}`;
await new Runner(new InstancePaths(workingDirectory, instance), Number(slots)).run();
