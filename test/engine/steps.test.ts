import { expect, test } from 'vitest';
import { resourcesOutgrown } from '../../dist/model/escalation.js';

test.for([
  [34, 'Job has gone over cgroup memory limit of 128 megabytes', ['memory']],
  [34, 'Job has exceeded request_disk (1 GB). Consider a larger disk request', []],
  [47, 'The job exceeded allowed execute duration of 01:00:00', ['time']],
  [26, "The system macro SYSTEM_PERIODIC_HOLD expression 'ResidentSetSize > 4000' evaluated to TRUE", ['memory']],
  [26, 'Job runtime longer than reserved', ['time']],
  [21, 'Wall time exceeded', ['time']],
  [12, 'Transfer output files failure: /data/memory/runtime.txt', []],
  [1, 'Uses too much memory', []],
])('a hold with code %i and the reason "%s" is about %j', ([code, reason, resources]) => {
  expect(resourcesOutgrown({ code, reason, subcode: 0, byUser: code === 1 })).toEqual(resources);
});
