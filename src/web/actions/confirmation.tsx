import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  /** What is about to happen, as in "Cancel 3 units". */
  title: string;
  warning: string;
  onAnswer(confirmed: boolean): void;
}

/** A modal dialog keeps the focus inside, starts on its first button, and closes on Escape. */
export function Confirmation({ title, warning, onAnswer }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={() => onAnswer(dialog.current?.returnValue === 'yes')}>
      <h2>{title}?</h2>
      <p>{warning}</p>
      <div class="buttons">
        <button type="button" onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button type="button" class="danger" onClick={() => dialog.current?.close('yes')}>
          {title}
        </button>
      </div>
    </dialog>
  );
}
