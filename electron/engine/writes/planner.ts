import type { OperationName, ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import type { Job, JsonValue, Plan } from '../../../shared/model/change.ts';
import type { CallContext } from '../connections/context.ts';
import type { Change } from './change.ts';

type DetailOf<Name extends OperationName> = ResultOf<Name> extends Plan<infer Detail> ? Detail : never;

/** Looks at the broker and says what a write would do. It changes nothing. */
export type Planner<Name extends OperationName, Context extends CallContext = CallContext> = (
  input: ParsedInputOf<Name>,
  context: Context,
) => Promise<Change<DetailOf<Name>>>;

/** What the store has of a job that stopped early. */
export interface StoppedJob {
  job: Job;
  /** What `Change.saveInput` gave. */
  input: unknown;
  /** The folder that `Change.saveInput` was given. */
  folder: string;
  /** The last one that was stored, or null. After a kill, more may have been done than it says. */
  checkpoint: JsonValue;
}

/** Builds the change that does the rest of a job, perhaps in another process. Like a planner, it changes nothing. */
export type Resumer<Context extends CallContext = CallContext> = (
  stopped: StoppedJob,
  context: Context,
) => Promise<Change<unknown>>;
