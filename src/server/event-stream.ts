// Server-sent events. A stream starts with all that are pending, so only an acknowledgement keeps one from coming again.
import { once } from 'node:events';
import { checkFilter, type Filter } from '../index.js';
import { failureOf, Refusal } from './errors.js';
import { LIMITS } from './limits.js';
import type { Call } from './route.js';

export class EventStreams {
  readonly #open = new Set<Call>();

  constructor(private readonly warn: (text: string) => void) {}

  async serve(call: Call, filter: Filter): Promise<void> {
    checkFilter(filter);
    this.#checkRoom(call);
    const { raw } = call.reply.hijack();
    raw.writeHead(200, {
      ...(call.reply.getHeaders() as Record<string, string>),
      'content-type': 'text/event-stream; charset=utf-8',
      // nginx would hold the events back.
      'x-accel-buffering': 'no',
    });
    if (call.request.method === 'HEAD' || call.request.socket.destroyed) return void raw.end();
    const closed = new AbortController();
    raw.once('close', () => closed.abort());
    // A reader that has stalled gets no heartbeat, so its connection counts as idle and is closed.
    const heartbeat = setInterval(() => raw.writableNeedDrain || raw.write(': heartbeat\n\n'), LIMITS.heartbeatMs);
    this.#open.add(call);
    try {
      raw.write(': connected\nretry: 1000\n\n');
      await copyEvents(call, filter, closed.signal);
    } catch (thrown) {
      const { log } = failureOf(thrown, true);
      if (!closed.signal.aborted)
        this.warn(`An event stream failed, and its client has to reconnect: ${log ?? thrown}`);
    } finally {
      this.#open.delete(call);
      clearInterval(heartbeat);
      raw.end();
    }
  }

  #checkRoom({ master, owner }: Call): void {
    const most = master.config.setting('ServeMaxStreams');
    if (this.#open.size >= most) throw new Refusal('TOO_MANY', `The server allows ${most} open event streams.`);
    if ([...this.#open].filter((each) => each.owner === owner).length >= LIMITS.streamsOfOwner)
      throw new Refusal('TOO_MANY', `An owner may have ${LIMITS.streamsOfOwner} open event streams.`);
  }
}

async function copyEvents(
  { master, request, reply: { raw } }: Call,
  filter: Filter,
  signal: AbortSignal,
): Promise<void> {
  for await (const event of master.watchEvents({ ...filter, signal })) {
    // Events have no order across units, so this header proves only that this one has arrived.
    if (event.eventId === request.headers['last-event-id']) continue;
    if (!raw.write(`id: ${event.eventId}\ndata: ${JSON.stringify(event)}\n\n`)) await once(raw, 'drain', { signal });
  }
}
