"""`msabert owners`."""

from msabert.notices import Remedy, collected, say
from msabert.pipeline.actions import owners as actions
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.search.owners.comparison import Comparison
from msabert.pipeline.views.html.hits import SearchView
from msabert.pipeline.views.html.owners import OwnersView
from msabert.pipeline.views.html.pages import render
from msabert.pipeline.views.owners import SHOWN, comparison_lines, owner_lines
from msabert.settings.search import OwnerSettings
from msabert.storage.upkeep.outputs import check_outputs, refuse_input, write_out, write_page


def owners(settings: OwnerSettings) -> None:
    loaded = Loaded(settings.data)
    check_outputs(settings.out, settings.explain, [settings.aliases])
    if settings.out:
        refuse_input(loaded.dataset.require(), settings.out)
    with collected() as notices:
        actions.use_aliases(loaded, settings.aliases)
        found = actions.owners(loaded, settings)
    if settings.explain:
        view = OwnersView(found, SearchView(0, loaded.synthetic))
        write_page(settings.explain, render("owners.html", view=view, cautions=notices))
    if settings.out:
        write_out(settings.out, [found.table()])
    elif isinstance(found, Comparison):
        print(*comparison_lines(found), sep="\n")
    else:
        print(*owner_lines(table := found.table()), sep="\n")
        if len(table) > SHOWN:
            say(f"These are the first {SHOWN} of {len(table):,}.", Remedy("{out} writes all."))
