export { Master } from './api/master.js';
export type {
  Handlers,
  Mapped,
  MasterOptions,
  NotifyOptions,
  ProcessOptions,
  SubmitFileOptions,
  Sweep,
  SweepOptions,
  TableOptions,
} from './api/types.js';
export type { Waiting, WorkUnit } from './api/work-unit.js';
export type { Obstacle } from './backends/backend.js';
export type { Setup } from './backends/backends.js';
export type { SubmitFile } from './backends/condor/submit-files/read.js';
export type { AttemptDetails, Details } from './catalog/details.js';
export type { Config } from './config/config.js';
export type { UnitEvent } from './engine/events/events.js';
export type { EventInfo, MessageInfo } from './engine/events/handlers.js';
export type { Forecast, ForecastOptions, ForecastSubject } from './engine/forecast/types.js';
export type { WatchOptions } from './engine/monitor/watch.js';
export type { SupervisorStatus } from './engine/supervisor/handover.js';
export { DcapiError, type ErrorCode } from './errors.js';
export { type Counts, countStatuses, type Summary } from './model/counts.js';
export { checkFilter, type Filter, matches } from './model/filter.js';
export type { Hold, Usage } from './model/schema.js';
export type { Checkpoint, Input, Placement, Resources, Spec, Steps } from './model/spec.js';
export {
  type CurrentHold,
  hasFailed,
  isSettled,
  type Phase,
  type Result,
  type State,
  type Status,
} from './model/status.js';
export type { Table } from './results/table.js';
export type { LogLevel } from './support/log-format.js';
