import { editConnection } from '../features/connections/commands.ts';
import { CopyCheckpoint } from '../features/consumers/copy-checkpoint.tsx';
import { BusiestKeys } from '../features/keys/links.tsx';
import { ReplayMessage, SearchReplayDialog } from '../features/letters/links.tsx';
import { BrowsePart } from '../features/messages/links.tsx';
import { ProduceCopy } from '../features/produce/links.tsx';
import { LayoutButtons } from '../features/segments/layout-edit.tsx';
import { KeyMessages, KeyVersions, LocateKey } from '../views/messages/key-links.tsx';
import type { Slots } from '../views/slots.ts';

export const SLOTS: Slots = {
  partActions: [BrowsePart, BusiestKeys, LayoutButtons],
  messageActions: [KeyMessages, KeyVersions, LocateKey, CopyCheckpoint, ProduceCopy, ReplayMessage],
  SearchReplayDialog,
  editConnection,
};
