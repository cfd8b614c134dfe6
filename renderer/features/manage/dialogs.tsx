import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';

// Each dialog's code is loaded when it is first opened.
export const CreateTopicDialog = deferred(async () => (await import('./topic-dialogs.tsx')).CreateTopicDialog);
export const DeleteTopicDialog = deferred(async () => (await import('./topic-dialogs.tsx')).DeleteTopicDialog);
export const MigrateDialog = deferred(async () => (await import('./topic-dialogs.tsx')).MigrateDialog);
export const CompactDialog = deferred(async () => (await import('./topic-dialogs.tsx')).CompactDialog);
export const AutoScaleDialog = deferred(async () => (await import('./auto-scale-dialog.tsx')).AutoScaleDialog);
export const CreateSubscriptionDialog = deferred(
  async () => (await import('./subscription-dialogs.tsx')).CreateSubscriptionDialog,
);
export const DeleteSubscriptionDialog = deferred(
  async () => (await import('./subscription-dialogs.tsx')).DeleteSubscriptionDialog,
);

export function showCreateTopic(connection: string): void {
  showDialog(<CreateTopicDialog connection={connection} />);
}
