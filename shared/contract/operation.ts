import type { z } from 'zod';
import type { CapabilityName } from '../model/topic.ts';

/** What an operation can change: nothing, Weir's own state on this computer, or the broker. */
export type Effect = 'read' | 'local' | 'broker';

export interface Operation<Kind extends 'call' | 'stream', Input extends z.ZodType, Result> {
  kind: Kind;
  effect: Effect;
  input: Input;
  /** What the topic named in the input must offer. */
  capability: CapabilityName | undefined;
  /** Carries the type only: a call's result, or each item of a stream. */
  result?: Result;
}

type Declare<Kind extends 'call' | 'stream', Result> = <Input extends z.ZodType>(
  effect: Effect,
  input: Input,
  capability?: CapabilityName,
) => Operation<Kind, Input, Result>;

// Two steps, because TypeScript cannot infer the input's type while the result's is given.
export function call<Result>(): Declare<'call', Result> {
  return (effect, input, capability) => ({ kind: 'call', effect, input, capability });
}

export function stream<Item>(): Declare<'stream', Item> {
  return (effect, input, capability) => ({ kind: 'stream', effect, input, capability });
}
