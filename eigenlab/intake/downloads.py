"""Recognise which system a download is from, and so whose files are whose."""

from ..archives import Member
from ..lms import NO_SYSTEM, SYSTEMS
from ..lms.plain import FOLDERS as PLAIN
from ..lms.system import Context, Delivery, Download, Matches, inside_only_folder

__all__ = ["PLAIN", "Context", "Delivery", "Download", "Matches", "recognise"]


def recognise(members: list[Member], context: Context) -> Download:
    inner = members
    while inner:
        files = [member for member in inner if member.path.lower() != "index.html"]
        for system in SYSTEMS:
            if download := system.download(files, context):
                return download
        inner = inside_only_folder(inner)
    return NO_SYSTEM.download(members, context)
