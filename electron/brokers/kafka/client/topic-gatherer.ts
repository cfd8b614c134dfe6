import { setImmediate as nextTurn } from 'node:timers/promises';

/**
 * Joins the questions about whole topics that are asked in one turn into one request. Each caller gets the whole
 * answer, which is never older than its call, and must not change it.
 */
export class TopicGatherer {
  readonly #open = new Map<string, { topics: Map<string, Set<number>>; answer: Promise<unknown> }>();

  /** `kind` names the request and its broker. Of the calls that share one, the first's `send` is used. */
  ask<Answer>(
    kind: string,
    { name, partitions = [] }: { name: string; partitions?: number[] },
    send: (topics: { name: string; partitions: number[] }[]) => Promise<Answer>,
  ): Promise<Answer> {
    let open = this.#open.get(kind);
    if (!open) {
      const topics = new Map<string, Set<number>>();
      const answer = nextTurn().then(() => {
        this.#open.delete(kind);
        return send([...topics].map(([topic, own]) => ({ name: topic, partitions: [...own] })));
      });
      this.#open.set(kind, (open = { topics, answer }));
    }
    open.topics.set(name, new Set([...(open.topics.get(name) ?? []), ...partitions]));
    return open.answer as Promise<Answer>;
  }
}
