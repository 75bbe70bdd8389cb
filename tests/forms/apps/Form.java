// The order form on Swing.
import java.awt.GridLayout;
import java.util.stream.IntStream;
import javax.swing.*;

public class Form {
    public static void main(String[] arguments) {
        SwingUtilities.invokeLater(Form::show);
    }

    static void addRow(JPanel panel, String text, JComponent widget) {
        var label = new JLabel(text);
        label.setLabelFor(widget);
        panel.add(label);
        panel.add(widget);
    }

    static void show() {
        var window = new JFrame("Order form");
        var status = new JLabel("Ready");

        JMenu file = new JMenu("File"), export = new JMenu("Export"), view = new JMenu("View");
        file.add("New").addActionListener(event -> status.setText("Begun"));
        file.add(export);
        export.add("As CSV").addActionListener(event -> status.setText("Exported"));
        file.add("Delete").addActionListener(event -> {
            String[] answers = {"Keep", "Discard"};
            int answer = JOptionPane.showOptionDialog(window, "This is for good.", "Delete order?",
                JOptionPane.YES_NO_OPTION, JOptionPane.PLAIN_MESSAGE, null, answers, null);
            status.setText(answer == 1 ? "Discarded" : "Kept");
        });
        var wrap = view.add(new JCheckBoxMenuItem("Word wrap"));
        wrap.addActionListener(event -> status.setText(wrap.isSelected() ? "Wrapped" : "Unwrapped"));
        window.setJMenuBar(new JMenuBar());
        window.getJMenuBar().add(file);
        window.getJMenuBar().add(view);

        var name = new JTextField();
        var size = new JComboBox<>(new String[] {"Small", "Medium", "Large"});
        var country = new JComboBox<>(IntStream.range(0, 120).mapToObj(n -> "Country " + n).toArray());
        var city = new JComboBox<>(new String[] {"Oslo", "Paris", "Rome"});
        city.setEditable(true);
        var gift = new JCheckBox("Gift");
        var save = new JButton("Save");
        save.addActionListener(event -> status.setText(
            name.getText() + "/" + (gift.isSelected() ? "gift" : "plain") + "/"
            + size.getSelectedItem() + "/" + country.getSelectedItem() + "/" + city.getSelectedItem()));
        var details = new JPanel(new GridLayout(10, 2));
        addRow(details, "Name", name);
        addRow(details, "Size", size);
        addRow(details, "Country", country);
        addRow(details, "City", city);
        details.add(gift);
        details.add(save);
        for (int filler = 0; filler < 10; filler++) details.add(Box.createGlue());

        var fruit = new JList<>(new String[] {"Apple", "Banana", "Cherry"});
        fruit.getAccessibleContext().setAccessibleName("Fruit");
        fruit.addListSelectionListener(event -> status.setText("Picked " + fruit.getSelectedIndex()));
        var stock = new JTable(
            new String[][] {{"Bolt", "4"}, {"Nut", "7"}}, new String[] {"Part", "Count"});
        stock.getAccessibleContext().setAccessibleName("Stock");
        stock.getSelectionModel().addListSelectionListener(
            event -> status.setText("Row " + stock.getSelectedRow()));
        var items = new JPanel(new GridLayout(1, 2));
        items.add(new JScrollPane(fruit));
        items.add(new JScrollPane(stock));

        var tabs = new JTabbedPane();
        tabs.add("Details", details);
        tabs.add("Items", items);
        window.add(tabs);
        window.add(status, "South");
        window.setSize(560, 440);
        window.setLocationRelativeTo(null);
        window.setVisible(true);
    }
}
