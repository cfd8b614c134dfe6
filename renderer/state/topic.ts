import { create } from 'zustand';
import type { Failure } from '../../shared/model/errors.ts';
import type { RateSample, TopicStats } from '../../shared/model/stats.ts';
import type { Layout, TopicDescription } from '../../shared/model/topic.ts';
import { engine } from './engine.ts';
import { startTask } from './tasks.ts';

/** What is known of the open topic, for every tab to use. */
interface TopicState {
  description: TopicDescription | null;
  layout: Layout | null;
  /** Why the layout may be out of date. */
  stale: Failure | null;
  /** Why it is no longer watched. */
  failure: Failure | null;
  stats: TopicStats | null;
  samples: RateSample[];
  statsFailure: Failure | null;
  /** Rises whenever the operator chooses how its messages are decoded. */
  decodingRevision: number;
}

const EMPTY: TopicState = {
  description: null,
  layout: null,
  stale: null,
  failure: null,
  stats: null,
  samples: [],
  statsFailure: null,
  decodingRevision: 0,
};
const MAX_SAMPLES = 720;

export const useTopic = create<TopicState>(() => EMPTY);

export function watchTopic(connection: string, description: TopicDescription): () => void {
  const input = { connection, topic: description.name };
  useTopic.setState({ description });
  const stopLayout = startTask(
    async (signal) => {
      for await (const event of engine.stream('layout.watch', { ...input, prunedParts: true }, signal)) {
        useTopic.setState('stale' in event ? { stale: event.stale } : { layout: event.current, stale: null });
      }
    },
    (failure) => useTopic.setState({ failure }),
  );
  const stopStats = startTask(
    async (signal) => {
      if (description.absent.stats !== null) return;
      for await (const event of engine.stream('stats.watch', input, signal)) {
        useTopic.setState(({ samples }) =>
          'stale' in event
            ? { statsFailure: event.stale }
            : {
                stats: event.current.stats,
                samples: [...samples, ...event.current.samples].slice(-MAX_SAMPLES),
                statsFailure: null,
              },
        );
      }
    },
    // On some brokers only the stats show that the name has passed to a new topic.
    (failure) => useTopic.setState(failure.code === 'TOPIC_NOT_FOUND' ? { failure } : { statsFailure: failure }),
  );
  return () => {
    stopLayout();
    stopStats();
    useTopic.setState(EMPTY);
  };
}
