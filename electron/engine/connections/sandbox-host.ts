import { profileSchema } from '../../../shared/model/connection.ts';
import type { SandboxEvent } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { AsyncQueue } from '../../async/queue.ts';
import type { Connections } from './connections.ts';

const CONNECTION_NAME = 'Sandbox';

interface Running {
  ready: SandboxEvent;
  stop(): Promise<void>;
}

/** The one sandbox of an engine, and the temporary connection to it. */
export class SandboxHost {
  readonly #connections: Connections;
  readonly #listeners = new Set<AsyncQueue<SandboxEvent>>();
  #current: { running: Promise<Running>; stopping: AbortController } | undefined;

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  /** Joins a start that is under way. The last caller to leave before the sandbox is ready cancels it. */
  async *start(signal: AbortSignal): AsyncGenerator<SandboxEvent> {
    const events = new AsyncQueue<SandboxEvent>();
    this.#listeners.add(events);
    const stopping = new AbortController();
    const current = (this.#current ??= { running: this.#launch(stopping.signal), stopping });
    const outcome = { ready: false };
    signal.addEventListener('abort', () => events.end());
    current.running.then(
      ({ ready }) => {
        outcome.ready = true;
        events.push(ready);
        events.end();
      },
      (error: unknown) => events.fail(error),
    );
    try {
      yield* events;
    } finally {
      this.#listeners.delete(events);
      if (!outcome.ready && this.#listeners.size === 0 && this.#current === current) await this.stop();
    }
  }

  async stop(): Promise<void> {
    const current = this.#current;
    this.#current = undefined;
    current?.stopping.abort(new WeirError('CANCELLED', 'The sandbox was stopped.'));
    // A sandbox that failed to start has told its caller, and needs no stopping.
    await (await current?.running.catch(() => undefined))?.stop();
  }

  async #launch(signal: AbortSignal): Promise<Running> {
    const { startSandbox } = await import('../../sandbox/sandbox.ts');
    const onProgress = (progress: string): void => {
      for (const listener of this.#listeners) listener.push({ progress });
    };
    const sandbox = await startSandbox({ signal, onProgress });
    const { serviceUrl: url, adminUrl, topic } = sandbox;
    const profile = profileSchema.parse({ name: CONNECTION_NAME, url, adminUrl, readOnly: false });
    await this.#connections.attach({ profile });
    return {
      ready: { connection: CONNECTION_NAME, topic, url, adminUrl },
      stop: async () => {
        await this.#connections.detach(CONNECTION_NAME);
        await sandbox.stop();
      },
    };
  }
}
