import { clientLayout, parseClientConfig } from '../box/client-config.js';
import { CLIENT_CONFIG, type Layout } from '../box/names.js';
import { DcapiError } from '../errors.js';
import { readText } from '../support/files.js';
import { parseBoolean, parseNumber } from '../support/values.js';

/** The settings that the master sent to the client, which are those listed in `SendCfgKeys`. */
export class ClientConfig {
  readonly layout: Layout;
  readonly #settings: Map<string, string>;

  constructor(dir: string) {
    const text = readText(`${dir}/${CLIENT_CONFIG}`);
    if (text === undefined) {
      throw new DcapiError(
        'BAD_CONFIG',
        `There is no ${CLIENT_CONFIG} in ${dir}. A client must run in the directory where its job started.`,
      );
    }
    this.#settings = parseClientConfig(text);
    this.layout = clientLayout(this.#settings);
  }

  get(key: string): string | undefined {
    return this.#settings.get(key);
  }

  /** The value may end in one of DC-API's suffixes: kb, mb, gb, min, h or day. */
  getNumber(key: string): number | undefined {
    return this.#convert(key, parseNumber, 'a number');
  }

  getBoolean(key: string): boolean | undefined {
    return this.#convert(key, parseBoolean, 'yes or no');
  }

  #convert<T>(key: string, parse: (text: string) => T | undefined, expected: string): T | undefined {
    const text = this.get(key);
    const value = text === undefined ? undefined : parse(text);
    if (text !== undefined && value === undefined)
      throw new DcapiError('BAD_CONFIG', `${key} must be ${expected}, not "${text}".`);
    return value;
  }
}
