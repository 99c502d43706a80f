export { DcapiError, type ErrorCode } from '../errors.js';
export type { LogLevel } from '../support/log-format.js';
export { Client, type ClientOptions } from './client.js';
export type { ClientConfig } from './settings.js';
