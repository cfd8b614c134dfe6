import type { z } from 'zod';
import type { HostAccess, Permission } from '../model/access.ts';
import type { ClusterCapabilityName } from '../model/cluster-capabilities.ts';
import type { Message } from '../model/message.ts';
import type { CapabilityName } from '../model/topic.ts';
import type { NamedResource, SessionLookup } from './resources.ts';

/** What a session must be allowed before an operation runs for it. */
export interface OperationAccess<Input, Needs extends Permission = Permission> {
  needs: Needs;
  /** Every connection and topic that the input names, however deep. The permission is needed on each. */
  on: (input: Input, session: SessionLookup) => NamedResource[];
  host: HostAccess | ((input: Input) => HostAccess);
}

export type RequiredCapability = CapabilityName | ClusterCapabilityName;

export interface Operation<Kind extends 'call' | 'stream', Input extends z.ZodType, Result> {
  kind: Kind;
  access: OperationAccess<z.output<Input>>;
  input: Input;
  /** What the cluster, or the topic named in the input, must offer. */
  capability: RequiredCapability | undefined;
  /** Carries the type only: a call's result, or each item of a stream. */
  result?: Result;
}

/** An input that names a connection can ask for a capability of its cluster, and one that names a topic for the topic's too. */
export type CapabilityFor<Input extends z.ZodType> =
  z.output<Input> extends { connection: string; topic: string }
    ? RequiredCapability
    : z.output<Input> extends { connection: string }
      ? ClusterCapabilityName
      : never;

/** True where a message is anywhere in the type. `Depth` ends the search in a recursive type. */
type HoldsMessage<Type, Depth extends unknown[] = []> = Depth['length'] extends 6
  ? never
  : Type extends Message
    ? true
    : Type extends readonly (infer Item)[]
      ? HoldsMessage<Item, [...Depth, unknown]>
      : Type extends object
        ? { [Key in keyof Type]-?: HoldsMessage<Type[Key], [...Depth, unknown]> }[keyof Type]
        : never;

/** An operation that gives messages cannot ask for less than `read`. */
type PermissionFor<Result> = true extends HoldsMessage<Result> ? 'read' : Permission;

type Declare<Kind extends 'call' | 'stream', Result> = <Input extends z.ZodType>(
  access: NoInfer<OperationAccess<z.output<Input>, PermissionFor<Result>>>,
  input: Input,
  capability?: CapabilityFor<Input>,
) => Operation<Kind, Input, Result>;

// Two steps, because TypeScript cannot infer the input's type while the result's is given.
export function call<Result>(): Declare<'call', Result> {
  return (access, input, capability) => ({ kind: 'call', access, input, capability });
}

export function stream<Item>(): Declare<'stream', Item> {
  return (access, input, capability) => ({ kind: 'stream', access, input, capability });
}
