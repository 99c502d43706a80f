import type { Session } from '../session.js';

export async function supervise(session: Session): Promise<void> {
  const master = await session.master();
  session.out.say(`Supervising ${master.dir} until nothing needs it.`);
  await master.supervise({ signal: session.signal });
  session.out.say('Nothing needs a supervisor now.');
}
