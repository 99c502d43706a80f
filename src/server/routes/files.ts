import * as v from 'valibot';
import { locate, servableIn } from '../files/locate.js';
import { openInside } from '../files/open-inside.js';
import { sendFile } from '../files/send.js';
import { wholeNumber } from '../query.js';
import { type Route, route } from '../route.js';

export const fileRoute: Route = route({
  method: 'GET',
  path: '/v1/units/{name}/files/{path}',
  summary: 'Download an output, or `stdout` or `stderr`, of the latest attempt or another. It takes a Range header.',
  query: v.strictObject({ attempt: wholeNumber }),
  answers: { 200: 'application/octet-stream', 206: 'application/octet-stream' },
  async handle(call) {
    const { master, request, reply } = call;
    const unit = await call.unit();
    const file = await locate(unit, await unit.details(), call.parameter('path'), call.query.attempt);
    const handle = await openInside(master.dir, file, servableIn(master.dir, await unit.status(), master.config));
    await sendFile(request, reply, handle, file);
  },
});
