"""Docs blocks, and the scope of descriptions that use them."""

from dataclasses import dataclass

from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.macro_scope import PackageScope
from sqlmagic_models.parsing.packages import ProjectFile, package_folders, resource_files
from sqlmagic_models.templating.blocks import find_blocks
from sqlmagic_models.templating.template import render_text


@dataclass(frozen=True, slots=True)
class Doc:
    file: ProjectFile
    text: str


@memoised
def _docs_in(inputs: Inputs, file: ProjectFile) -> dict[str, Doc]:
    text = file_text(inputs, file.file) or ""
    blocks = find_blocks(text, file.file, ("docs",)) if "enddocs" in text else []
    return {block.name: Doc(file, block.body.strip()) for block in blocks}


@memoised
def package_docs(inputs: Inputs, package: str) -> dict[str, Doc | SqlmagicError]:
    """Return the docs blocks by name. A file that cannot be read maps its path to its error."""
    docs: dict[str, Doc | SqlmagicError] = {}
    for file in resource_files(inputs, package, "docs", (".md",)):
        try:
            docs |= _docs_in(inputs, file)
        except SqlmagicError as error:
            docs[file.file] = error.at()
    return docs


@memoised
def _find_doc(inputs: Inputs, name: str, packages: tuple[str, ...]) -> str:
    known = [package_docs(inputs, p) for p in packages if p in package_folders(inputs)]
    for docs in known:
        if isinstance(doc := docs.get(name), Doc):
            return doc.text
    for docs in known:
        for problem in docs.values():
            if isinstance(problem, SqlmagicError):
                raise problem.at()
    hint = suggest(name, (other for docs in known for other in docs))
    raise SqlmagicError(f"There is no docs block named '{name}'.", hint=hint)


class PropertiesScope(PackageScope):
    def jinja_doc(self, name: str, package_doc: str | None = None) -> str:
        if package_doc is not None:
            text = _find_doc(self.inputs, package_doc, (name,))
        else:
            text = _find_doc(self.inputs, name, (self.package, *package_folders(self.inputs)))
        return render_text(text, self).strip()
