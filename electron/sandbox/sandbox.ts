import { abortable } from '../net/abort.ts';
import { PulsarClient } from '../pulsar-client/index.ts';
import { keepRunning } from './activity.ts';
import type { Setup } from './programs.ts';
import { ORDERS } from './shop-topics.ts';
import { openShop, PATIENCE_MS } from './shop.ts';
import { startStandalone, type BrokerSettings } from './standalone.ts';

export interface Sandbox {
  serviceUrl: string;
  adminUrl: string;
  /** The topic to open first: it has split, merged and been rebucketed. */
  topic: string;
  /** Stops the server and removes its data, as the end of this process also does. */
  stop(): Promise<void>;
}

const CLOSE_TIMEOUT_MS = 2000;

/** Rates refresh within seconds, where a real broker takes a minute. */
const LIVELY_STATS: BrokerSettings = {
  statsUpdateFrequencyInSecs: 5,
  statsUpdateInitialDelayInSecs: 5,
  scalableTopicLoadReportIntervalSeconds: 5,
  scalableTopicLoadReportRateChangeThreshold: 0.01,
};

/** On a busy machine a server that has just started can stall for minutes. Its own clients wait, as Weir's does. */
const PATIENT_SERVER: BrokerSettings = {
  metadataStoreOperationTimeoutSeconds: PATIENCE_MS / 1000,
  bookkeeperClientTimeoutInSeconds: PATIENCE_MS / 1000,
  topicLoadTimeoutSeconds: PATIENCE_MS / 1000,
};

/** A real Pulsar with a small shop that keeps trading. The signal cancels the start; once started, use `stop`. */
export async function startSandbox({ signal, onProgress = () => undefined }: Setup = {}): Promise<Sandbox> {
  const server = await startStandalone({ signal, onProgress, settings: { ...LIVELY_STATS, ...PATIENT_SERVER } });
  const { serviceUrl, adminUrl } = server;
  const connection = { connectTimeoutMs: PATIENCE_MS, operationTimeoutMs: PATIENCE_MS, keepAliveMs: PATIENCE_MS };
  const client = new PulsarClient({ serviceUrl, adminUrl, connection });
  const running = new AbortController();

  async function stop(): Promise<void> {
    running.abort();
    // Closing flushes, which a server that has died would make wait for the send timeout.
    await Promise.allSettled([abortable(client.close(), AbortSignal.timeout(CLOSE_TIMEOUT_MS))]);
    await server.stop();
  }

  try {
    for (const activity of await abortable(openShop(client, onProgress, running.signal), signal))
      void keepRunning(activity, running.signal);
  } catch (error) {
    await stop();
    throw error;
  }
  return { serviceUrl, adminUrl, topic: ORDERS, stop };
}
