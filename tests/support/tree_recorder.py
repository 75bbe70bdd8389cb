"""Stores the facts about a running app's objects, in the form that stored_trees.py reads."""

import json
from pathlib import Path

import msgspec

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.calls import LIST_APPS, Ref, refs_in, short_names, unwrap
from desklane.desktop.linux.atspi.toolkits import identify
from support.stored_trees import FOLDER, PID

_CHECKOUT = str(Path(__file__).parents[2])
_COMBOBOX = 11


class Recorder:
    """Stores the objects that a read of `tree` took in or that are showing, and their children."""

    def __init__(self, accessibility, tree):
        self._accessibility, self._bus, self._tree = accessibility, accessibility.bus, tree
        peer = Ref.of(tree.children[0]).peer
        self._app = next(ref for ref in refs_in(self._bus.call(LIST_APPS)) if ref.peer == peer)
        self._names = [self._get(self._app, "Application", n) for n in ("ToolkitName", "Version")]
        self._toolkit = identify(*self._names)
        self._objects, self._ids, self._peers = {}, {}, {}

    def store(self, name, windows):
        pending = [(self._app, None)]
        while pending:
            ref, holder = pending.pop(0)
            if ref not in self._objects:
                facts, below = self._facts(ref, holder)
                self._objects[ref] = {k: v for k, v in facts.items() if v or k == "is_mapped"}
                pending += [(other, ref) for other in below]
        windows = [w._replace(id=n, outer_id=n, pid=PID) for n, w in enumerate(windows, 1)]
        head = {"toolkit": self._names, "windows": msgspec.to_builtins(windows)}
        lines = (json.dumps(one, separators=(",", ":")) for one in (head, *self._objects.values()))
        text = "".join(f"{line}\n" for line in lines).replace(_CHECKOUT, "")
        (FOLDER / f"{name}.jsonl").write_text(text, "utf-8")

    def _facts(self, ref, holder):
        """Return an object's facts, and the further objects that are to be stored."""
        words = self._call(ref, "Accessible", "GetState") or ()
        states = [bit for bit in range(64) if roles.has_state(words, bit)]
        facts = {"id": self._id(ref), "states": states}
        above = self._objects.get(holder, {}).get("role")
        was_read = self._accessibility.widget(msgspec.structs.replace(self._tree, ref="".join(ref)))
        is_shown = not holder or was_read or roles.SHOWING in states
        # The entries of closed menus would be most of a recording. A choice is among them.
        is_choice = self._objects.get(holder, {}).get("selected") == facts["id"]
        may_matter = is_choice or (roles.VISIBLE in states and above != roles.MENU)
        if not (is_shown or may_matter or above == _COMBOBOX):
            return facts, []
        interfaces = short_names(self._call(ref, "Accessible", "GetInterfaces"))
        facts["role"] = self._call(ref, "Accessible", "GetRole")
        facts["name"] = self._get(ref, "Accessible", "Name")
        facts["interfaces"] = sorted(interfaces - {"Accessible", "Component", "Collection"})
        if "Component" in interfaces:
            facts["extents"] = self._bus.call(self._toolkit.extents_call(ref))
        if self._toolkit.name == "GTK 4" and holder:
            facts |= self._gtk4_facts(ref, holder, facts.get("extents"))
        below = []
        if is_shown:
            below = self._children(ref)
            facts["children"] = [*map(self._id, below)]
            facts |= self._details(ref, interfaces)
        if "Selection" in interfaces:
            for chosen in refs_in([self._call(ref, "Selection", "GetSelectedChild", "i", 0)]):
                facts["selected"] = self._id(chosen)
                below.append(chosen)
        return facts, below

    def _children(self, ref):
        """A page of GTK 4 only lists its children, and WebKitGTK's socket only counts them."""
        count = self._get(ref, "Accessible", "ChildCount") or 0
        listed = refs_in(self._call(ref, "Accessible", "GetChildren"))
        return listed or refs_in(self._bus.call_all([ref.child_call(n) for n in range(count)]))

    def _details(self, ref, interfaces):
        relations = self._call(ref, "Accessible", "GetRelationSet") or []
        facts = {
            "description": self._get(ref, "Accessible", "Description"),
            "relations": [(kind, [*map(self._id, refs_in(refs))]) for kind, refs in relations],
        }
        if "Text" in interfaces:
            facts["text"] = self._bus.call(self._toolkit.text_call(ref))
        if "Value" in interfaces:
            facts["value"] = self._get(ref, "Value", "CurrentValue")
        if "Table" in interfaces:
            facts["rows"] = self._get(ref, "Table", "NRows")
            facts["columns"] = self._get(ref, "Table", "NColumns")
        return facts

    def _gtk4_facts(self, ref, holder, extents):
        facts = {
            "role_name": self._call(ref, "Accessible", "GetRoleName"),
            "attributes": self._call(ref, "Accessible", "GetAttributes"),
        }
        for parent in refs_in([self._get(ref, "Accessible", "Parent")]):
            facts["parent"] = parent != holder and self._id(parent)
        if extents:
            x, y, width, height = extents
            middle = x + width // 2, y + height // 2, self._toolkit.coordinates
            facts["is_mapped"] = self._call(ref, "Component", "Contains", "iiu", *middle) is True
            facts["layer"] = self._call(ref, "Component", "GetLayer")
        return facts

    def _id(self, ref):
        peer = self._peers.setdefault(ref.peer, f":{len(self._peers) + 1}")
        return self._ids.setdefault(ref, f"{peer}/{len(self._ids)}")

    def _call(self, ref, *call):
        return self._bus.call(ref.call(*call))

    def _get(self, ref, interface, name):
        return unwrap(self._bus.call(ref.get(interface, name)), None)
