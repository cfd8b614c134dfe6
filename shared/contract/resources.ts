// The usual answers to "what does this input name?", for the `on` of an operation.

import { EVERY } from '../model/access.ts';
import type { Permission, Resource } from '../model/access.ts';

/** `needs` replaces the operation's own permission, as for a topic that a write only reads from. */
export interface NamedResource extends Resource {
  needs?: Permission;
}

/** What the ids in an input stand for. An id that is not the session's own is not found. */
export interface SessionLookup {
  /** `topics` are those that the set was read from. */
  messageSet(setId: string): { connection: string; topics: string[] };
  /** All that the plan would change. */
  plan(planId: string): Resource[];
}

/** For an operation on no broker, on what its session has opened, or whose handler filters what it lists. */
export function noResource(): Resource[] {
  return [];
}

/** For state that all connections share. */
export function everything(): Resource[] {
  return [{ connection: EVERY, topic: EVERY }];
}

/** For an answer that tells of no topic, or whose handler filters the topics. */
export function itsConnection({ connection }: { connection: string }): Resource[] {
  return [{ connection }];
}

export function everyTopic({ connection }: { connection: string }): Resource[] {
  return [{ connection, topic: EVERY }];
}

/** An input that leaves its topic out asks about all of them. */
export function itsTopic({ connection, topic }: { connection: string; topic?: string | undefined }): Resource[] {
  return [{ connection, topic: topic ?? EVERY }];
}

export function itsTopics({ connection, topics }: { connection: string; topics: string[] }): Resource[] {
  return topics.map((topic) => ({ connection, topic }));
}

export function itsMessageSet({ setId }: { setId: string }, session: SessionLookup): Resource[] {
  return itsTopics(session.messageSet(setId));
}

export function needing(needs: Permission, resources: Resource[]): NamedResource[] {
  return resources.map((resource) => ({ ...resource, needs }));
}
