import type { Catalog } from '../../catalog/catalog.js';
import type { ChangeFeed } from '../../catalog/change-feed.js';
import { isActive } from '../../catalog/summarize.js';
import { matchesTag } from '../../model/filter.js';
import { chunks } from '../../support/collections.js';
import type { StatusSync } from '../status-sync.js';
import type { Follower } from './followers.js';

export const VERDICTS_AT_ONCE = 100;

interface Scanning {
  catalog: Catalog;
  sync: StatusSync;
  feed(): ChangeFeed | undefined;
  isWanted(): boolean;
}

/** The ids that a follower of everything has to see at its start. An empty one only marks a step. */
export function* scan(follower: Follower, { catalog, sync, feed, isWanted }: Scanning): Generator<string> {
  const { tag, activeOnly } = follower.everything ?? {};
  for (let number = 1; number <= catalog.size() && isWanted(); number += 1) {
    const { groups, position } = catalog.summary(number);
    feed()?.trackFrom(number, position);
    yield '';
    if (!groups.some((group) => matchesTag(tag, group.tag) && (group.active > 0 || !activeOnly))) continue;
    const units = catalog
      .batch(number)
      .present()
      .filter((unit) => matchesTag(tag, unit.tag));
    for (const some of chunks(units, VERDICTS_AT_ONCE)) {
      sync.syncAll(some);
      for (const unit of some) if (!unit.isDestroyed && (!activeOnly || isActive(unit))) yield unit.id;
    }
  }
}
