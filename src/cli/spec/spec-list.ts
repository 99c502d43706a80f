import { hasCode } from '../../errors.js';
import { DcapiError, type Spec } from '../../index.js';

export class Specs {
  constructor(
    readonly list: Spec[],
    /** Whether the same command again finds the same units. */
    readonly keyed: boolean,
    /** Says which line or row a spec came from. */
    private readonly originOf: (index: number) => string | undefined = () => undefined,
  ) {}

  /** Puts the line that a refused spec came from into the error. */
  async blame<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (!hasCode(error, 'BAD_SPEC', 'KEY_CONFLICT')) throw error;
      const origin = this.originOf(error.index ?? (this.list.length === 1 ? 0 : -1));
      throw origin
        ? new DcapiError(error.code, `${origin}: ${error.message.replace(/^Spec \d+: /, '')}`, { cause: error })
        : error;
    }
  }
}
