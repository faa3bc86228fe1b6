"""The three risks of European guidance: singling out, linking, and inferring a column.

Each attack is made on members and, as a control, on non-members. They follow Anonymeter's
definitions (Giomi et al., 2023), with its default settings.
"""
