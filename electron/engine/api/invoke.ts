import type { OperationName } from '../../../shared/contract/api.ts';
import type { OperationAccess } from '../../../shared/contract/operation.ts';
import { operations } from '../../../shared/contract/operations.ts';
import { InvalidInputError, validate } from '../../../shared/input/validate.ts';
import { isClusterCapability } from '../../../shared/model/cluster-capabilities.ts';
import { fromFailure, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { scope } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import { required, requiredOfCluster } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { authorise, authoriseOperation } from './authorise.ts';
import type { EngineServices, HandlerContext, Handlers } from './handlers/types.ts';
import type { Session } from './session.ts';

const log = new Log('engine');

/** What a session's calls run on. */
export interface CallEnvironment {
  handlers: Handlers;
  services: EngineServices;
  session: Session;
}

/** Names come over IPC, so they are not taken on trust. */
function isOperation(name: string): name is OperationName {
  return Object.hasOwn(operations, name);
}

function parseInput(name: OperationName, input: unknown): unknown {
  const { data, invalid } = validate<unknown>(operations[name].input, input);
  if (invalid) throw new InvalidInputError(invalid, input);
  return data;
}

async function checkCapability(name: OperationName, input: unknown, context: HandlerContext): Promise<void> {
  const { capability, access } = operations[name];
  if (capability === undefined) return;
  if (isClusterCapability(capability)) {
    const { adapter } = await context.connections.open((input as { connection: string }).connection);
    await requiredOfCluster(adapter, capability, context.signal);
    return;
  }
  // The scan's workers can start while the topic is opened.
  if (access.needs === 'read') context.pool.warm();
  required((await openTopic(input as { connection: string; topic: string }, context)).topic, capability);
}

/** The one way to a handler. It gives a call's result, or a stream that has not begun. */
async function invoke(
  { handlers, services, session }: CallEnvironment,
  kind: 'call' | 'stream',
  name: string,
  given: unknown,
  signal: AbortSignal,
): Promise<unknown> {
  signal.throwIfAborted();
  if (!isOperation(name) || operations[name].kind !== kind) {
    throw new WeirError('INVALID_INPUT', `There is no ${kind} named "${name}".`);
  }
  const input = parseInput(name, given);
  const access = operations[name].access as OperationAccess<unknown>;
  const call = { ...services, session, signal };
  const context: HandlerContext = {
    ...call,
    named: await authoriseOperation(session, access, input, call),
    authorise: (permission, resources) => authorise(session, permission, resources, call),
  };
  await checkCapability(name, input, context);
  signal.throwIfAborted();
  return handlers[name](input as never, context);
}

/** The lifetime of one call or stream. Disposing of it cancels what is left, and logs how it ended. */
class CallRecord implements Disposable {
  readonly #name: string;
  readonly #session: Session;
  readonly #scope: ReturnType<typeof scope>;
  readonly #began = performance.now();
  #error: WeirError | undefined;

  constructor(name: string, session: Session, signal: AbortSignal | undefined) {
    this.#name = name;
    this.#session = session;
    this.#scope = scope(AbortSignal.any(signal ? [signal, session.signal] : [session.signal]));
  }

  get signal(): AbortSignal {
    return this.#scope.signal;
  }

  /** Gives the error as the caller is to get it. */
  fail(error: unknown): WeirError {
    if (this.signal.aborted) this.#error = new WeirError('CANCELLED', 'Cancelled.');
    else if (error instanceof WeirError) this.#error = error;
    else this.#error = Object.assign(fromFailure(toFailure(error)), { cause: error });
    return this.#error;
  }

  [Symbol.dispose](): void {
    this.#scope[Symbol.dispose]();
    const error = this.#error;
    // The input is never logged, nor a name that the caller made up: either can hold a secret or a message.
    const fields = {
      operation: isOperation(this.#name) ? this.#name : undefined,
      session: this.#session.number,
      ms: performance.now() - this.#began,
      outcome: error?.code ?? 'done',
    };
    if (!error || error.code === 'CANCELLED') log.debug('An operation ended', fields);
    else if (error.code === 'INTERNAL') log.error('An operation failed', { ...fields, error });
    else log.info('An operation failed', { ...fields, error });
  }
}

export async function invokeCall(
  environment: CallEnvironment,
  name: string,
  input: unknown,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  using record = new CallRecord(name, environment.session, signal);
  try {
    return await invoke(environment, 'call', name, input, record.signal);
  } catch (error) {
    throw record.fail(error);
  }
}

export async function* invokeStream(
  environment: CallEnvironment,
  name: string,
  input: unknown,
  signal: AbortSignal | undefined,
): AsyncGenerator {
  using record = new CallRecord(name, environment.session, signal);
  try {
    yield* (await invoke(environment, 'stream', name, input, record.signal)) as AsyncIterable<unknown>;
  } catch (error) {
    const failure = record.fail(error);
    if (!record.signal.aborted) throw failure;
  }
}
