import type { OperationName, ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import type { Plan } from '../../../shared/model/change.ts';
import type { CallContext } from '../connections/context.ts';
import type { Change } from './change.ts';

type DetailOf<Name extends OperationName> = ResultOf<Name> extends Plan<infer Detail> ? Detail : never;

/** Looks at the broker and says what a write would do. It changes nothing. */
export type Planner<Name extends OperationName, Context extends CallContext = CallContext> = (
  input: ParsedInputOf<Name>,
  context: Context,
) => Promise<Change<DetailOf<Name>>>;
