"""What the add-on's operators share."""

from typing import Any

import bpy

from posefall.errors import InputError

from .session import session


class Action(bpy.types.Operator):
    def act(self, context: Any) -> None:
        raise NotImplementedError

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        """Why it cannot be used now, for its tooltip."""
        return None if session.draft else "No recipe is open"

    @classmethod
    def poll(cls, context: Any) -> bool:
        if obstacle := cls.obstacle(context):
            cls.poll_message_set(obstacle)
        return not obstacle

    def execute(self, context: Any) -> set[str]:
        try:
            self.act(context)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if bpy.app.background:
            session.wait(for_datasets=False)
        return {"FINISHED"}


class DiscardingAction(Action):
    """Asks first, if there are edits to lose."""

    def invoke(self, context: Any, event: Any) -> set[str]:
        if not session.is_modified:
            return self.execute(context)
        message = "The recipe has edits that are not saved."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Discard", icon="WARNING"
        )


def unsettled() -> str | None:
    """An obstacle to what needs a sound recipe, and the preview that goes with it."""
    if not session.draft:
        return "No recipe is open"
    if session.is_busy:
        return "The preview is not ready yet"
    return "The recipe has an error" if session.draft.error else None
