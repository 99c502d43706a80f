// Applies the config to a unit's job: its template, its submit commands and its choice of file transfer.
import type { Config } from '../../config/config.js';
import type { Script } from '../../launcher/scripts.js';
import type { StoredSpec } from '../../model/schema.js';
import { refuse } from '../../model/spec.js';
import type { JobRequest } from '../backend.js';
import { type Description, describe } from './describe.js';
import type { TransferChoice } from './site.js';
import { readTemplate, type Template } from './template.js';
import { transferForPlacement } from './transfer.js';

export class Describer {
  readonly #templates = new Map<string, Template>();

  constructor(
    private readonly config: Config,
    private readonly scripts: Record<'launcher' | 'relay', Script>,
  ) {}

  template(client: string | undefined): Template | undefined {
    const file = this.config.setting('CondorSubmitTemplate', client);
    if (file && !this.#templates.has(file)) this.#templates.set(file, readTemplate(file));
    return file ? this.#templates.get(file) : undefined;
  }

  /** Undefined if the choice is left to the site. */
  askedTransfer(client: string | undefined, spec?: StoredSpec): TransferChoice | undefined {
    const inTemplate = this.template(client)?.transfer;
    const asked = typeof inTemplate === 'boolean' ? inTemplate : this.config.setting('FileTransfer', client);
    const needed = spec && transferForPlacement(spec, asked);
    if (needed) return needed;
    const url = spec?.inputs.find(({ mode }) => mode === 'url');
    if (url && asked === false)
      refuse(`The input ${url.name} is a URL, which HTCondor fetches only with file transfer, and that is turned off.`);
    if (asked !== 'auto')
      return { transfer: asked, why: asked === inTemplate ? 'the submit template says so' : 'FileTransfer is set' };
    if (spec?.container) return { transfer: true, why: 'a container sees only its own directory' };
    return url && { transfer: true, why: 'an input is a URL' };
  }

  describe(request: JobRequest, transfer: boolean): Description {
    const { launcher, relay } = this.scripts;
    const common = this.config.submitCommands(request.spec.client);
    return describe(
      common.length > 0
        ? { ...request, spec: { ...request.spec, condor: [...common, ...request.spec.condor] } }
        : request,
      this.template(request.spec.client),
      launcher,
      transfer ? (request.carrier?.relay ?? relay) : undefined,
    );
  }
}
