import { startPool } from './pool.mjs';

// Each project starts the pool that its tests share. The local one has none.
export default async function setup(project) {
  const kind = project.config.provide?.pool;
  if (kind !== 'shared' && kind !== 'transfer') return undefined;
  try {
    const { stop, ...pool } = await startPool({ transfer: kind === 'transfer' });
    project.provide('poolDetails', pool);
    return stop;
  } catch (error) {
    if (process.env.CI) throw error;
    console.warn(`Skipping the "${project.name}" tests. ${error.message}`);
    return undefined;
  }
}
