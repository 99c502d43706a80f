import type { Session } from '../session.js';

export async function send(session: Session, [name = '', text = '']: string[]): Promise<void> {
  const unit = await (await session.master()).get(name);
  await unit.send(text, { signal: session.signal });
  if (session.out.json) session.out.status(await unit.status());
}
