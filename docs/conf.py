"""Build with: sphinx-build -W docs build/docs"""

project = "sklip"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True
myst_heading_anchors = 3


def setup(app):
    def skip_what_scikit_learn_documents(app, what, name, member, skip, options):
        inherited = (getattr(member, "__module__", None) or "").startswith("sklearn")
        return True if inherited else None

    app.connect("autodoc-skip-member", skip_what_scikit_learn_documents)
