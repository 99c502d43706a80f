// What a job asks of the scheduler, as the fields of a spec.
import type { Spec } from '../../../model/spec.js';
import type { ExpandedJob } from './dry-run.js';
import type { JobAd } from './job-ad.js';

/** The attributes that become other fields of the spec, and those that HTCondor works out for itself. */
const NOT_PASSED_ON = new RegExp(
  `^(${`ClusterId ProcId JobStatus QDate EnteredCurrentStatus JobSubmit\\w+ SubmitEventNotes DiskUsage
    (Image|Executable)Size TransferInputSizeMB FileSystemDomain Requirements Cmd Iwd Args Arguments Env Environment EnvDelim In Out Err Stream(In|Out|Err) UserLog\\w*
    Transfer(In|Out|Err|Executable|Input|Output|OutputRemaps|Checkpoint|Container) ShouldTransferFiles WhenToTransferOutput
    PreserveRelativePaths JobPrio JobMaxRetries JobSuccessExitCode NumJobCompletions SuccessCheckpoint\\w+ WantFTOnCheckpoint
    Want(Container|Docker|DockerImage|SIF|SandboxImage|IOProxy|TransferPluginMethods) ContainerImage\\w* DockerImage x509UserProxy\\w+`.replace(
    /\s+/g,
    '|',
  )})$`,
  'i',
);

/** As commands, these get what condor_submit and dcapi add to them. */
const EXPRESSIONS: Record<string, string> = {
  periodicremove: 'periodic_remove',
  periodicrelease: 'periodic_release',
  periodichold: 'periodic_hold',
  onexitremove: 'on_exit_remove',
  onexithold: 'on_exit_hold',
  requiregpus: 'require_gpus',
  rank: 'rank',
};
const TEXTS: Record<string, string> = {
  acctgroup: 'accounting_group',
  acctgroupuser: 'accounting_group_user',
  x509userproxy: 'x509userproxy',
  oauthservicesneeded: 'use_oauth_services',
};

export function schedulingOf(
  { ad, written }: ExpandedJob,
  defaults: JobAd,
): Pick<Spec, 'resources' | 'priority' | 'retries' | 'condor'> {
  const retries = ad.number('JobMaxRetries');
  const commands: [string, string][] = written.requirements ? [['requirements', written.requirements]] : [];
  for (const [key, { name, value }] of ad.attributes) {
    if (NOT_PASSED_ON.test(key) || value === 'undefined' || value === defaults.expression(key)) continue;
    if (/^request(cpus|memory|disk|gpus)$/.test(key) && ad.number(key) !== undefined) continue;
    if (retries !== undefined && (key === 'onexitremove' || (key === 'onexithold' && value === 'false'))) continue;
    if (key === 'accountinggroup' && ad.text('AcctGroup')) continue;
    const resource = /^Request(?!ed)(.+)/.exec(name)?.[1];
    if (Object.hasOwn(TEXTS, key)) commands.push([TEXTS[key] ?? '', ad.text(key) ?? value]);
    else if (Object.hasOwn(EXPRESSIONS, key)) commands.push([EXPRESSIONS[key] ?? '', value]);
    else commands.push([resource ? `request_${resource}` : `+${name}`, value]);
  }
  const amount = (name: string): number | undefined => ad.number(name) || undefined;
  return {
    resources: {
      cpus: amount('RequestCpus'),
      memory: amount('RequestMemory'),
      disk: amount('RequestDisk'),
      gpus: amount('RequestGPUs'),
    },
    priority: amount('JobPrio'),
    retries,
    condor: Object.fromEntries(commands.map(([command, value]) => [command, expandedOnce(value)])),
  };
}

/** The macros have been expanded, but `$$()` is still to be, when the job is matched. */
function expandedOnce(value: string): string {
  return value.replace(/\$\$?/g, (dollars) => (dollars === '$' ? '$(DOLLAR)' : dollars));
}
