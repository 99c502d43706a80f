// What the page's routes take and answer. The page imports the types.
import * as v from 'valibot';
import { PHASES, summarySchema } from '../../api/schemas.js';
import { flag, wholeNumber } from '../query.js';

export const PARAMETER = 'parameter:';
export const SORT_FIELDS = ['id', 'state', 'tag', 'label', 'wallSeconds', 'peakMemoryMb', 'updatedAt', 'note'] as const;
const LARGEST_PAGE = 5000;

const [text, number] = [v.string(), v.number()];
const [maybeText, maybeNumber] = [v.nullable(text), v.nullable(number)];
const stateWord = v.picklist(['ok', 'failed', 'aborted', 'suspended', 'ready', 'unknown', ...PHASES]);

export const tableQuery = v.strictObject({
  tag: v.optional(text),
  untagged: flag,
  state: v.optional(stateWord),
  cause: v.optional(v.pipe(text, v.description("One of a campaign's causes."))),
  search: v.optional(v.pipe(text, v.maxLength(500), v.description('Words to find, and parameters as name=value.'))),
  sort: v.optional(
    v.pipe(
      text,
      v.regex(
        new RegExp(`^(?:(?:${SORT_FIELDS.join('|')})$|${PARAMETER})`),
        `Expected ${SORT_FIELDS.join(', ')} or ${PARAMETER}NAME`,
      ),
    ),
  ),
  descending: flag,
  offset: v.optional(wholeNumber.wrapped, '0'),
  limit: v.optional(v.pipe(wholeNumber.wrapped, v.minValue(1), v.maxValue(LARGEST_PAGE)), '50'),
});

const row = v.object({
  id: text,
  name: text,
  tag: maybeText,
  state: stateWord,
  label: v.pipe(text, v.description('The key, or else the command of a unit without parameters.')),
  parameters: v.array(v.tuple([text, text])),
  wallSeconds: maybeNumber,
  peakMemoryMb: maybeNumber,
  updatedAt: maybeText,
  note: text,
});

export const tableSchema = v.object({
  total: number,
  offset: v.pipe(number, v.description("That of the last page, if the request's was past the end.")),
  parameters: v.array(text),
  rows: v.array(row),
  tags: v.array(maybeText),
  loading: v.pipe(v.boolean(), v.description('Whether the server has yet to read some units.')),
});

const progress = v.object({ start: text, end: text, ok: v.array(number), failed: v.array(number) });

export const campaignsSchema = v.object({
  campaigns: v.array(
    v.object({
      tag: maybeText,
      counts: v.omit(summarySchema, ['tags']),
      causes: v.array(v.object({ cause: text, units: number, example: text })),
      typicalSeconds: maybeNumber,
      timeLimit: maybeNumber,
      peakMemoryMb: maybeNumber,
      requestedMemoryMb: maybeNumber,
      secondsLeft: maybeNumber,
      olderVersions: number,
      sampled: v.boolean(),
      progress: v.nullable(progress),
    }),
  ),
});

export const contentsSchema = v.object({
  row,
  files: v.array(v.object({ name: text, bytes: number })),
  more: v.pipe(v.boolean(), v.description('Whether there are files that are not listed.')),
});

export type StateWord = v.InferOutput<typeof stateWord>;
export type TableQuery = v.InferOutput<typeof tableQuery>;
export type Row = v.InferOutput<typeof row>;
export type Table = v.InferOutput<typeof tableSchema>;
export type Progress = v.InferOutput<typeof progress>;
export type Campaigns = v.InferOutput<typeof campaignsSchema>;
export type Contents = v.InferOutput<typeof contentsSchema>;
