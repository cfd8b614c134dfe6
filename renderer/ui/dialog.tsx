import { X } from 'lucide-react';
import { Fragment, useLayoutEffect, useRef } from 'react';
import type { ReactNode } from 'react';
import { create } from 'zustand';
import { IconButton } from './button.tsx';

const useDialog = create<{ id: number; element: ReactNode }>(() => ({ id: 0, element: null }));

/** Shows a dialog in place of any that is open. */
export function showDialog(element: ReactNode): void {
  useDialog.setState(({ id }) => ({ id: id + 1, element }));
}

export function closeDialog(): void {
  // Closing it natively gives the focus back at once, so that whatever runs next can move it.
  document.querySelector('dialog')?.close();
  showDialog(null);
}

export function DialogHost(): ReactNode {
  const { id, element } = useDialog();
  return <Fragment key={id}>{element}</Fragment>;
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
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector('input')?.focus();
  }, []);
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
          <h2 className="grow ellipsis">{props.title}</h2>
          <IconButton icon={X} label="Close" onClick={closeDialog} />
        </header>
        <div className="dialog-body stack">{props.children}</div>
        {props.footer && <footer className="row end">{props.footer}</footer>}
      </form>
    </Modal>
  );
}
