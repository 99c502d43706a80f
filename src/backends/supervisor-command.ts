// The command that runs a supervisor. It is written to disk, so its environment has only what is known to be no secret.
import type { Config } from '../config/config.js';
import type { BackendName } from '../model/schema.js';
import type { InstancePaths } from '../storage/paths.js';
import { packageFile } from '../support/package-file.js';

export interface SupervisorCommand {
  program: string;
  args: string[];
  env: Record<string, string>;
}

const GENERAL = /^(PATH|HOME|USER|LOGNAME|TZ|LANG|LC_ALL|TMPDIR|LD_LIBRARY_PATH|CUDA_VISIBLE_DEVICES)$/;
/** These say where credentials are, and hold none. */
const CREDENTIAL_PATHS = /^(X509_USER_PROXY|X509_CERT_DIR|KRB5CCNAME|BEARER_TOKEN_FILE|XDG_RUNTIME_DIR)$/;
const CONDOR_SETTINGS = /^(CONDOR_CONFIG|_CONDOR_\w+)$/i;
const NOT_SETTINGS = /INHERIT|ANCESTOR|SECRET|(TOKEN|PASSWORD|KEY)$/i;

export function supervisorCommand(backend: BackendName, paths: InstancePaths, config: Config): SupervisorCommand {
  const options = {
    ...config.asOptions(),
    workingDirectory: paths.workingDirectory,
    instanceUUID: paths.instance,
    notify: undefined,
  };
  const variables = Object.entries(process.env).flatMap(([name, value]) =>
    value !== undefined && isPassedOn(name) && !/[\r\n]/.test(value) ? [[name, value] as const] : [],
  );
  return {
    program: process.execPath,
    args: [packageFile('dist/engine/supervisor/main.js'), backend, paths.dir, JSON.stringify(options)],
    env: Object.fromEntries(variables),
  };
}

function isPassedOn(name: string): boolean {
  return GENERAL.test(name) || CREDENTIAL_PATHS.test(name) || (CONDOR_SETTINGS.test(name) && !NOT_SETTINGS.test(name));
}
