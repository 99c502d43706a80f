// Where a unit's results go besides its own directory.
import type { StoredSpec } from '../../model/schema.js';
import type { CheckedSpec } from '../../model/spec.js';
import type { InstancePaths } from '../../storage/paths.js';

export function placementOf(_given: CheckedSpec, _paths: InstancePaths): Partial<StoredSpec> {
  return {};
}
