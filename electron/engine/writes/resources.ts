import type { ResourceRef } from '../../../shared/model/change.ts';
import type { Connection } from '../connections/connection.ts';
import type { Change, ChangeResource } from './change.ts';

export type LocatedResource = ChangeResource & { connection: Connection };

/** The full name of the topic that a resource is, or belongs to. */
export function topicOf({ kind, name, topic }: ResourceRef): string | null {
  return kind === 'topic' || kind === 'layout' || kind === 'settings' || kind === 'journal' ? name : (topic ?? null);
}

/** What a change names, and with a shared lease each topic that it relies on, so that none is deleted under it. */
export function resourcesOf(change: Change<unknown>): LocatedResource[] {
  const { connection, topic, topics = [] } = change;
  const resources = (change.resources ?? []).map((resource) => ({
    ...resource,
    connection: resource.connection ?? connection,
  }));
  const reliedOn = [
    ...topics,
    ...resources.map((resource) => ({ connection: resource.connection, name: topicOf(resource), instance: null })),
    { connection, name: topic, instance: null },
  ];
  for (const { connection: on, name, instance } of reliedOn) {
    if (
      name === null ||
      resources.some((each) => each.kind === 'topic' && each.name === name && each.connection === on)
    )
      continue;
    resources.push({ kind: 'topic', name, instance, lease: 'shared', connection: on });
  }
  return resources;
}
