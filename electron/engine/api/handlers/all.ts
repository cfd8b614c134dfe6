import { changeHandlers } from './changes.ts';
import { checkHandlers } from './checks.ts';
import { connectionHandlers } from './connections.ts';
import { findingHandlers } from './findings.ts';
import { gateHandlers } from './gate.ts';
import { jobHandlers } from './jobs.ts';
import { letterHandlers } from './letters.ts';
import { messageHandlers } from './messages.ts';
import { positionHandlers } from './positions.ts';
import { requestHandlers } from './requests.ts';
import { schemaHandlers } from './schemas.ts';
import { storeHandlers } from './store.ts';
import { supportHandlers } from './support.ts';
import { topicHandlers } from './topics.ts';
import type { Handlers } from './types.ts';

export const handlers: Handlers = {
  ...connectionHandlers,
  ...gateHandlers,
  ...jobHandlers,
  ...positionHandlers,
  ...changeHandlers,
  ...checkHandlers,
  ...topicHandlers,
  ...messageHandlers,
  ...letterHandlers,
  ...findingHandlers,
  ...requestHandlers,
  ...schemaHandlers,
  ...storeHandlers,
  ...supportHandlers,
};
