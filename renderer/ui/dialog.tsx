import { X } from 'lucide-react';
import { createContext, use, useLayoutEffect, useRef } from 'react';
import type { ReactNode } from 'react';
import { create } from 'zustand';
import { IconButton } from './button.tsx';
import { ButtonPanel } from './pinned.tsx';

/** The last one is shown. Those before it wait, with all that was typed into them. */
const useDialogs = create<{ dialogs: { id: number; element: ReactNode }[] }>(() => ({ dialogs: [] }));
const IsShown = createContext(true);
let lastId = 0;

/** Shows a dialog in place of any that is open. */
export function showDialog(element: ReactNode): void {
  useDialogs.setState({ dialogs: [{ id: ++lastId, element }] });
}

/** Shows a dialog, and when it closes, the one that was open before. */
export function showDetour(element: ReactNode): void {
  useDialogs.setState(({ dialogs }) => ({ dialogs: [...dialogs, { id: ++lastId, element }] }));
}

function keepDialogs(count: number): void {
  // Closing it natively gives the focus back at once, so that whatever runs next can move it.
  document.querySelector<HTMLDialogElement>('dialog[open]')?.close();
  useDialogs.setState(({ dialogs }) => ({ dialogs: dialogs.slice(0, count) }));
}

export function closeDialog(): void {
  keepDialogs(useDialogs.getState().dialogs.length - 1);
}

/** Ends a detour that has taken away the subject of the dialogs that wait. */
export function closeAllDialogs(): void {
  keepDialogs(0);
}

export function DialogHost(): ReactNode {
  const { dialogs } = useDialogs();
  return dialogs.map(({ id, element }, index) => (
    <IsShown key={id} value={index === dialogs.length - 1}>
      {element}
    </IsShown>
  ));
}

interface ModalProps {
  title: string;
  className?: string;
  /** Whether a click outside closes it, which suits only a dialog with nothing to lose. */
  light?: boolean;
  children: ReactNode;
}

export function Modal({ title, className = '', light, children }: ModalProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const isShown = use(IsShown);
  useLayoutEffect(() => {
    if (!isShown) return dialog.current?.close();
    dialog.current?.showModal();
    dialog.current?.querySelector('input')?.focus();
  }, [isShown]);
  return (
    <dialog
      ref={dialog}
      className={`dialog ${className}`}
      aria-label={title}
      closedby={light ? 'any' : 'closerequest'}
      onCancel={closeDialog}
    >
      {children}
    </dialog>
  );
}

/** Warnings, errors and results among its children show beside its buttons: see `Notice` and `Pinned`. */
export function Dialog(props: {
  title: string;
  footer?: ReactNode;
  onSubmit?: () => void;
  children: ReactNode;
}): ReactNode {
  return (
    <Modal title={props.title} light={!props.footer}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          props.onSubmit?.();
        }}
      >
        <header className="row">
          <h2 className="grow">{props.title}</h2>
          <IconButton icon={X} label="Close" onClick={closeDialog} />
        </header>
        <ButtonPanel buttons={props.footer}>{props.children}</ButtonPanel>
      </form>
    </Modal>
  );
}
